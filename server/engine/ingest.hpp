#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "core/learning/intake.hpp"
#include "proto/events/line_decoder.hpp"
#include "server/engine/join_clock.hpp"
#include "server/engine/pipeline.hpp"
#include "server/metrics/telemetry.hpp"
#include "server/net/loop.hpp"

namespace clickodds {

/// The lines of one connection, request or partition.
struct Stream {
  Origin origin;  ///< Its position is that of the line in hand, or past it.
  Source source;
};

/// Where the lines of every source become batches. Only for the thread of its loop, and there is
/// one open batch: whoever adds lines must submit them before yielding that thread.
class Ingest {
 public:
  Ingest(Loop& loop, const LiveState& live, Pipeline& pipeline, Telemetry& telemetry,
         double upstream_r);

  /// For any thread.
  [[nodiscard]] Stream open_stream(Origin::Kind kind, const std::string& name) const {
    return {{kind, name}, {name, upstream_r_}};
  }

  /// Takes the line at the stream's position. A rejected one is counted and logged.
  Verdict add(const Line& line, Stream& stream);
  /// Whether the open batch should be submitted before more is added.
  [[nodiscard]] bool full() const { return batch_->examples.bytes() >= batch_bytes; }

  // In each of these, `done` runs on the loop, once the effect is durable and shows in predictions.
  void submit(const Origin& origin, Job done = {});
  void change_sampling(const SamplingSettings& settings, Job done);
  void end_hold(Job done);
  void when_learned(Job done);

  /// As they will be when all that was submitted has been learned.
  [[nodiscard]] const SamplingSettings& sampling() const { return sampling_; }
  /// As learned so far.
  [[nodiscard]] std::uint64_t lines_of(const std::string& producer) const;

  /// Empty unless the log is failing.
  [[nodiscard]] std::string disk_error() const { return pipeline_.status().disk_error; }

  /// Null unless impressions are joined to clicks.
  [[nodiscard]] JoinClock* join_clock() { return clock_ ? &*clock_ : nullptr; }

 private:
  static constexpr std::size_t batch_bytes = 256 << 10;

  Job on_loop(Job job);
  void tick();

  Loop& loop_;
  const LiveState& live_;
  Pipeline& pipeline_;
  Telemetry& telemetry_;
  double upstream_r_;
  SamplingSettings sampling_;

  LineDecoder decoder_;
  Event event_;
  Intake intake_;
  std::unique_ptr<Batch> batch_ = std::make_unique<Batch>();

  std::optional<JoinClock> clock_;
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
  bool submitted_since_tick_ = false;
};

}  // namespace clickodds
