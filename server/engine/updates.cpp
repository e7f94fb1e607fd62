#include "server/engine/updates.hpp"

#include <random>

namespace clickodds {
namespace {

/// Followers ask four times a second, so this makes an update twice a second, however many ask.
constexpr std::chrono::milliseconds least_between_updates{400};
/// After so long, a snapshot is no larger than the delta would be, and nobody is waiting for that.
constexpr std::chrono::minutes feed_abandoned_after{1};
constexpr std::size_t most_deltas_kept = 120;  // A minute's worth.
/// Deltas are kept up to this, or up to two snapshots, so that a follower can catch up after one.
constexpr std::size_t delta_bytes_kept = 32 << 20;

}  // namespace

std::uint64_t random_publisher() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device);
}

std::vector<UpdateFeed::Bytes> UpdateFeed::after(std::optional<FeedPlace> place) {
  const auto is_in_step = [&] {
    return place && place->publisher == place_.publisher && has_deltas_after(place->serial);
  };
  const Clock::duration age = Clock::now() - time_;
  // A new snapshot must be of the same version as the newest delta.
  if (age >= least_between_updates || (!is_in_step() && !snapshot_))
    advance(age >= feed_abandoned_after);

  std::vector<Bytes> updates;
  if (!is_in_step()) {
    if (!snapshot_) keep_snapshot(next_(/*from_nothing=*/true));
    updates.push_back(snapshot_);
    place = {place_.publisher, snapshot_serial_};
  }
  updates.insert(updates.end(), deltas_.end() - (place_.serial - place->serial), deltas_.end());
  return updates;
}

void UpdateFeed::advance(bool from_nothing) {
  const WeightUpdate update = next_(from_nothing);
  ++place_.serial;
  if (update.features) {  // The model is another, has started afresh, or has become warm.
    deltas_.clear();
    delta_bytes_ = 0;
    keep_snapshot(update);
  } else {
    deltas_.push_back(std::make_shared<std::string>(feed_bytes(update, place_)));
    delta_bytes_ += deltas_.back()->size();
  }
  const std::size_t room = std::max(delta_bytes_kept, 2 * snapshot_bytes_);
  while (deltas_.size() > most_deltas_kept || (deltas_.size() > 1 && delta_bytes_ > room)) {
    delta_bytes_ -= deltas_.front()->size();
    deltas_.pop_front();
  }
  if (!has_deltas_after(snapshot_serial_)) snapshot_.reset();
  time_ = Clock::now();
}

void UpdateFeed::keep_snapshot(const WeightUpdate& update) {
  snapshot_ = std::make_shared<std::string>(feed_bytes(update, place_));
  snapshot_serial_ = place_.serial;
  snapshot_bytes_ = snapshot_->size();
}

}  // namespace clickodds
