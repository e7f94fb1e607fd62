#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "core/learning/intake.hpp"

namespace clickodds {

/// Gathers the events of every source into batches, for the daemon and for the offline commands.
/// For one thread. There is one open batch, so it must be flushed before another stream adds to it.
class Batcher {
 public:
  struct Outlet {
    std::size_t batch_bytes;              ///< A batch is full when its examples take this much.
    std::function<void(Batch&)> deliver;  ///< It may swap the batch for another.
    std::function<void(const Notice&)> warn;
  };

  Batcher(const State& state, Outlet outlet) : intake_(state), outlet_(std::move(outlet)) {}
  /// One that works beside the `leader`: see Intake. Only one of them may `flush` at a time.
  Batcher(const State& state, Outlet outlet, const Batcher& leader, std::uint64_t number)
      : intake_(state, leader.intake_, number), outlet_(std::move(outlet)) {}

  /// Adds the event that `decode(event, skim_negative)` gives, or counts its rejection. With
  /// `skim_negative`, a negative may be left without its terms.
  Verdict add(Source& source, const auto& decode) {
    Verdict verdict = decode(event_, intake_.ignores_next_negative());
    if (!verdict) verdict = intake_.add(event_, source, batch_);
    if (verdict) [[unlikely]]
      batch_.count(*verdict);
    return verdict;
  }

  [[nodiscard]] bool full() const { return batch_.examples.bytes() >= outlet_.batch_bytes; }

  /// Call wherever the stream could be resumed, with the position that it would resume from.
  void flush_if_full(const Origin& origin) {
    if (full()) flush(origin);
  }

  void flush(const Origin& origin) {
    for (const Notice& notice : intake_.take_notices()) outlet_.warn(notice);
    batch_.origin = origin;
    intake_.seal(batch_);
    outlet_.deliver(batch_);
    batch_.clear();
  }

  /// The open batch, to which an order may be added.
  [[nodiscard]] Batch& batch() { return batch_; }
  [[nodiscard]] Intake& intake() { return intake_; }

 private:
  Intake intake_;
  Outlet outlet_;
  Event event_;
  Batch batch_;
};

}  // namespace clickodds
