#pragma once

#include <chrono>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "proto/replication/feed.hpp"

// Updates for followers. All of this is for the learner's thread, while it rests.

namespace clickodds {

/// An id for one run of a learner, by which followers tell its updates from another's.
std::uint64_t random_publisher();

/// The last updates, for followers that fetch them. Each is made once, when the first asks for it,
/// and nothing is kept for any one follower. One that has fallen too far behind gets a snapshot.
class UpdateFeed {
 public:
  using Bytes = std::shared_ptr<const std::string>;

  /// Gives the next update, or one from nothing.
  using Next = std::function<WeightUpdate(bool from_nothing)>;

  explicit UpdateFeed(Next next) : next_(std::move(next)) {}

  /// What brings a follower up to date.
  std::vector<Bytes> after(std::optional<FeedPlace> place);

 private:
  using Clock = std::chrono::steady_clock;

  void advance(bool from_nothing);
  void keep_snapshot(const WeightUpdate& update);
  [[nodiscard]] bool has_deltas_after(std::uint64_t serial) const {
    return serial <= place_.serial && place_.serial - serial <= deltas_.size();
  }

  Next next_;
  FeedPlace place_{.publisher = random_publisher()};  ///< Of the newest update.
  Clock::time_point time_;                            ///< When that was made.
  std::deque<Bytes> deltas_;                          ///< Up to the newest.
  std::size_t delta_bytes_ = 0;
  Bytes snapshot_;  ///< Null unless all the deltas after it are kept.
  std::uint64_t snapshot_serial_ = 0;
  std::size_t snapshot_bytes_ = 0;  ///< Of the last one, kept or not.
};

}  // namespace clickodds
