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
  if (piece.kind == Piece::Kind::snapshot && !update.features) {
    throw Damage("a snapshot lacks its settings");
  }
  if (head().warm && !update.warm) {
    declining_ = true;
    applied_ = piece;
    return Outcome::declined;
  }
  if (declining_ && !update.features) return Outcome::ignored;
  if (!update.features && !spare_->takes(update))
    throw Damage("it has weights that do not fit the model");
  const bool older = update.version < head().version;
  apply(std::move(update));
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

void Follower::apply(WeightUpdate update) {
  const auto update_spare = [&] {
    if (!spare_) spare_ = std::make_unique<WeightCopy>(*update.features);
    spare_->apply(update);
  };
  update_spare();
  std::swap(served_, spare_);
  if (update.features && (!latest_.features || *latest_.features != *update.features))
    latest_.features = std::make_shared<FeatureSettings>(*update.features);
  if (update.fields) latest_.fields = std::make_shared<NameSet>(std::move(*update.fields));
  latest_.weights = served_->weights();
  latest_.head = {update.version, update.r, update.warm};
  latest_.time = update.time;
  if (serving_) publish(latest_);
  update_spare();
}

bool Follower::begin_serving() {
  if (!serving_ && latest_.features) publish(latest_);
  return serving_ = latest_.features != nullptr;
}

}  // namespace clickodds
