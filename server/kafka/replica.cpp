#include "server/kafka/replica.hpp"

#include <nlohmann/json.hpp>

namespace clickodds {

void Replica::start() {
  thread_ = start_thread("kafka-replica", [this] {
    while (!stopping_) {
      try {
        if (const auto piece = reader_.next()) take(*piece);
      } catch (const Damage& damage) {
        health_.fail(damage.what());  // The next snapshot will put it right.
      }
      // Not before, or a replica that has restarted would serve older versions than it had.
      if (features_ || !settings_ || !reader_.caught_up()) continue;
      announce(Severity::info, "caught up with model version {}", head_.version);
      const std::scoped_lock lock(lock_);
      features_ = settings_;
    }
  });
}

void Replica::take(const Piece& piece) {
  if (piece.kind != Piece::Kind::snapshot && piece.kind != Piece::Kind::delta) return;
  const auto after = [&](const std::optional<Piece>& earlier, std::uint64_t updates) {
    return earlier && earlier->publisher == piece.publisher &&
           earlier->serial + updates == piece.serial;
  };
  // Records may have been deleted before they were read, and then it takes a snapshot to go on.
  const bool fits = piece.index > 0 ? after(gathered_, 0) && gathered_->index + 1 == piece.index
                                    : piece.kind == Piece::Kind::snapshot || after(applied_, 1);
  if (!fits) return;
  if (piece.index == 0) document_.clear();
  document_ += piece.bytes;
  gathered_ = piece;
  if (!piece.last) return;

  WeightUpdate update = read_update(std::exchange(document_, {}), spare_ ? spare_->size() : 0);
  if (!update.features && !spare_) throw Damage("a snapshot lacks its settings");
  apply(std::move(update));
  applied_ = piece;
  health_.recover();
}

void Replica::apply(WeightUpdate update) {
  if (update.version < head_.version) {
    announce(Severity::warning,
             "the topic was made anew: the model goes back from version {} to {}", head_.version,
             update.version);
  }
  const auto update_spare = [&] {
    if (update.features) spare_.emplace(update.features->bits);
    spare_->apply(update);
  };
  if (update.features && (!settings_ || *settings_ != *update.features)) {
    settings_ = std::make_shared<FeatureSettings>(*update.features);
  }
  update_spare();
  {
    const std::scoped_lock lock(lock_);
    std::swap(served_, spare_);
    head_ = {update.version, update.bias, update.r, update.warm};
    time_ = update.time;
    if (update.fields) fields_.swap(*update.fields);
    if (features_) features_ = settings_;
  }
  update_spare();
}

void Replica::report(Json& stats) const {
  Json json = health_.report();
  const auto lock = read_lock();
  if (features_) {
    stats["model_version"] = head_.version;
    stats["r"] = head_.r;
    json["staleness_seconds"] = std::max(0.0, unix_time() - time_);
  }
  stats["kafka"]["replica"] = std::move(json);
}

}  // namespace clickodds
