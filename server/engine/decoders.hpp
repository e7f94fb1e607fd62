#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/learning/batcher.hpp"
#include "proto/events/line_decoder.hpp"
#include "server/engine/join_clock.hpp"
#include "server/engine/pipeline.hpp"
#include "server/metrics/telemetry.hpp"

namespace clickodds {

/// What turns lines into batches for the pipeline, once for each thread that may want to. A thread
/// borrows one for the lines that it has just read. The first is lent whenever it is free, so the
/// number of threads makes no difference to lines that come one after another. Any thread may call.
class Decoders {
 public:
  struct Decoder {
    LineDecoder lines;
    std::optional<Batcher> batcher;  ///< It is made anew whenever the models change.
    // For the open batch: see `Pipeline::submit`.
    Job done;
    bool urgent = true;
    bool lent = false;
  };
  struct GiveBack {
    Decoders* owner;
    void operator()(Decoder* decoder) const;
  };
  using Borrowed = std::unique_ptr<Decoder, GiveBack>;

  /// While it lives no batch is begun, and all that were have been submitted. Its thread must not
  /// have a decoder, and no other thread may pause them.
  class Pause {
   public:
    explicit Pause(Decoders& decoders);
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    Decoders& decoders_;
  };

  Decoders(std::size_t count, const LiveState& live, Pipeline& pipeline, Telemetry& telemetry);

  /// Waits out a pause. The batch must be flushed before the decoder is given back.
  Borrowed borrow();
  void flush(Decoder& decoder, const Origin& origin);

  /// Reads events by the settings of the models that are now live. Nothing may be queued or lent.
  void adopt_models();

  /// Those of the models that were last adopted.
  [[nodiscard]] Outcomes outcomes();

  /// Whether the join clock runs. It does from the first model that goes by time.
  [[nodiscard]] bool has_clock() const { return has_clock_; }
  /// Says whether a source has input waiting, which keeps join windows from ending. One that goes
  /// away must first say that it has none.
  void set_behind(const void* source, bool behind);
  /// Moves the join clock on. Returns whether a source has submitted a batch since the last tick.
  bool tick(double elapsed);

 private:
  const LiveState& live_;
  Pipeline& pipeline_;
  Telemetry& telemetry_;

  std::mutex flushing_;  ///< Batches must be submitted in the order in which they were sealed.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Decoder> decoders_;
  int pauses_ = 0;
  Outcomes outcomes_;
  JoinClock clock_;
  std::atomic<bool> has_clock_ = false;
  bool submitted_ = false;
};

}  // namespace clickodds
