#include "proto/replication/follower.hpp"

#include <utility>

namespace clickodds {

Follower::Outcome Follower::take(const Piece& piece) {
  if (!follows(piece)) return Outcome::ignored;
  if (piece.index == 0) document_.clear();
  document_ += piece.bytes;
  gathered_ = piece;
  if (!piece.last) return Outcome::gathered;

  WeightUpdate update = reader_.read(std::exchange(document_, {}));
  if (keeps_ == Keeps::first_model) update.named.clear();
  if (piece.kind == Piece::Kind::snapshot && !update.features) {
    throw Damage("a snapshot lacks its settings");
  }
  if (head().warm && !update.warm) {
    declining_ = true;
    applied_ = piece;
    return Outcome::declined;
  }
  if (declining_ && !update.features) return Outcome::ignored;
  check_fit(update);
  const bool older = update.version < head().version;
  apply_named(update, piece.publisher);
  first_.apply(update);
  declining_ = false;
  applied_ = piece;
  return older ? Outcome::went_back : Outcome::applied;
}

/// Pieces may have been lost on the way, and then it takes a snapshot to go on.
bool Follower::follows(const Piece& piece) const {
  if (piece.kind != Piece::Kind::snapshot && piece.kind != Piece::Kind::delta) return false;
  const auto after = [&](const std::optional<Piece>& earlier, std::uint64_t updates) {
    return earlier && earlier->publisher == piece.publisher &&
           earlier->serial + updates == piece.serial;
  };
  if (piece.index > 0) return after(gathered_, 0) && gathered_->index + 1 == piece.index;
  return piece.kind == Piece::Kind::snapshot || after(applied_, 1);
}

void Follower::check_fit(const WeightUpdate& update) const {
  const auto fits = [this](const WeightUpdate& other) {
    const auto known = others_.find(other.name);
    if (known == others_.end()) return other.features.has_value();
    return known->second.declining || known->second.model->takes(other);
  };
  if (!first_.takes(update) || !std::ranges::all_of(update.named, fits))
    throw Damage("it has weights that do not fit the model");
}

void Follower::apply_named(const WeightUpdate& update, std::uint64_t publisher) {
  for (const WeightUpdate& other : update.named) {
    auto& [model, source, declining] = others_[other.name];
    // Within one run of a learner, a model turns cold only because it was deleted and added again.
    const bool went_cold = model->head().warm && !other.warm && source != publisher;
    declining = went_cold || (declining && !other.features);
    if (declining) continue;
    source = publisher;
    model->apply(other);
    if (serving_) model->begin_serving();
  }
  std::vector<Roster<const ServedModel>::Entry> entries;
  entries.reserve(update.named.size());
  for (const WeightUpdate& other : update.named)
    entries.push_back({other.name, others_[other.name].model});
  roster_.replace(entries);
  std::erase_if(others_, [&](const auto& known) {
    if (std::ranges::count(update.named, known.first, &WeightUpdate::name) > 0) return false;
    known.second.model->close();
    return true;
  });
  declining_named_ =
      std::ranges::any_of(others_, [](auto& known) { return known.second.declining; });
}

bool Follower::begin_serving() {
  // The default model says that a replica is ready, so the others must be by then.
  for (const auto& [name, other] : others_) other.model->begin_serving();
  return serving_ = first_.begin_serving();
}

}  // namespace clickodds
