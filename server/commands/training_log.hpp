#pragma once

#include <functional>
#include <optional>

#include "core/features/log_check.hpp"
#include "core/learning/batcher.hpp"
#include "core/learning/state.hpp"
#include "server/commands/kept_rows.hpp"
#include "server/input/log_reader.hpp"

namespace clickodds {

/// The logs of `train`. Most are in order of time, so they are learned as they are read. The few
/// that turn out to need another order, or fewer fields, are learned a second time from the start.
class TrainingLog {
 public:
  /// `shuffle` is what the user has said, if anything. Throws UsageError if the state needs the
  /// events in order of time, and Failure if a file is missing.
  TrainingLog(InputOptions input, const State& state, std::optional<bool> shuffle,
              std::size_t threads);

  /// Hands over the batches that a daemon with this state would make of the events. Throws Failure,
  /// also for no events.
  void read(const State& state, std::function<void(Batch&)> take);

  /// Whether what was learned from the first `read` must give way to a second.
  [[nodiscard]] bool needs_second_read() const { return second_; }

 private:
  using Add = std::function<Verdict(LogReader&)>;

  [[nodiscard]] bool hashes_ahead(const State& state) const;
  void read_rows(const State& state, const Add& add);
  void read_in_order(const State& state, Batcher& batcher, Source& source);
  void read_shuffled(const State& state, Batcher& batcher, Source& source);
  void drop_serial_fields(Event& event);
  void review();
  void review_order();

  InputOptions input_;
  std::size_t threads_;
  ExpectedFields expected_;
  LogCheck check_;
  bool can_reread_;
  bool may_shuffle_;
  bool shuffled_;
  bool second_ = false;
  std::optional<KeptRows> kept_;
  CountsByCause rejected_{};
  std::optional<Notice> sorting_;  ///< It is told only if the order stands.
  NameSet serial_;
  std::vector<Term> terms_;
};

}  // namespace clickodds
