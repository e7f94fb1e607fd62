#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "server/engine/decoders.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

struct CheckpointOptions {
  double interval = 300;  ///< Seconds; 0 for no timer.
  std::uint64_t log_bytes = 1 << 30;
  std::size_t keep = 5;
};

/// Takes checkpoints. It runs on the thread that takes orders. It pauses the decoders and lets the
/// pipeline run dry: the state then has no writer, so it can be saved without a lock or a copy
/// while queries go on. Senders wait.
class Checkpoints {
 public:
  Checkpoints(const CheckpointOptions& options, const LiveState& live, Decoders& decoders,
              Pipeline& pipeline, Store& store);

  // Each returns the checkpoint's number, and throws Failure.
  std::uint64_t take();
  /// One that outlasts the usual turnover, so that the change which follows can be undone.
  std::uint64_t take_for_undo();
  /// Saves a state that has changed by no batch. Nothing may be queued.
  std::uint64_t take_amended() { return saved_as(store_.amend(live_.state())); }

  /// Takes one if the time or the size of the journal calls for it.
  void take_if_due();

  // For any thread.
  /// The newest one of a warm model that was taken while clicks kept their pace. It is always kept.
  [[nodiscard]] std::optional<std::uint64_t> sound() const;
  void report(Json& storage) const;

 private:
  using Clock = std::chrono::steady_clock;

  std::uint64_t saved_as(std::uint64_t number);
  void judge(std::uint64_t number);

  CheckpointOptions options_;
  const LiveState& live_;
  Decoders& decoders_;
  Pipeline& pipeline_;
  Store& store_;
  Clock::time_point last_attempt_ = Clock::now();
  std::atomic<std::uint64_t> newest_;
  std::atomic<double> newest_time_;
  std::atomic<std::uint64_t> sound_;  ///< 0 if there is none.
  std::atomic<std::uint64_t> failures_ = 0;
  std::atomic<bool> failing_ = false;
  ThrottledDiagnostics diagnostics_{Severity::error};
};

}  // namespace clickodds
