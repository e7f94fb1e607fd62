#pragma once

#include <chrono>
#include <map>
#include <string>
#include <vector>

#include "core/base/failure.hpp"
#include "core/learning/batcher.hpp"
#include "proto/events/line_decoder.hpp"
#include "server/engine/join_clock.hpp"
#include "server/engine/pipeline.hpp"
#include "server/metrics/telemetry.hpp"
#include "server/net/loop.hpp"

namespace clickodds {

/// The lines of one connection, route or partition.
struct Stream {
  Origin origin;  ///< Its position is that of the line in hand, or past it.
  Source source;
};

/// An idempotency key has come with another document than it first did.
class KeyReused : public Failure {
 public:
  using Failure::Failure;
};

/// A stretch of one partition. The lines of a record share its offset.
struct Records {
  struct Record {
    std::uint64_t offset;
    std::size_t size;
  };

  std::string partition;
  std::string text;  ///< The records, end to end.
  std::vector<Record> records;
  std::uint64_t next = 0;  ///< The offset to go on from.
  std::optional<Landmark> landmark;
};

/// Where the lines of every source become batches for the pipeline. It is only for the thread of
/// its loop, and calls back on that thread.
class Ingest {
 public:
  Ingest(Loop& loop, const LiveState& live, Pipeline& pipeline, Telemetry& telemetry);

  [[nodiscard]] Stream open_stream(Origin::Kind kind, const std::string& name) const {
    return {{kind, name}, {name, upstream_r_}};
  }

  /// Takes the stream's next line. A rejected one is counted and reported. There is one open batch,
  /// so the caller must `submit` before it yields the thread.
  Verdict add(const Line& line, Stream& stream);

  // In each of these, `done` runs once the effect is durable and shows in predictions.
  void submit(const Origin& origin, Job done = {});
  /// Of a document whose `key` is known, it takes only the lines that a crash cut off. An empty key
  /// is none. Throws KeyReused.
  void submit_document(const std::string& source, std::string_view key, std::string& lines,
                       std::function<void(Receipt)> done);
  void submit_records(Records& stretch);
  void change_sampling(const SamplingSettings& settings, Job done);
  void end_hold(Job done);
  void when_learned(Job done);

  /// Says whether a source has input waiting, which keeps join windows from ending. One that goes
  /// away must first say that it has none.
  void set_behind(const void* source, bool behind) {
    if (clock_) clock_->set_behind(source, behind);
  }
  [[nodiscard]] bool joins() const { return clock_.has_value(); }

  /// Reads events by the settings of the model that is now live. Nothing may be queued.
  void adopt_model();

  /// As they will be when all that was submitted has been learned.
  [[nodiscard]] const SamplingSettings& sampling() const { return sampling_; }
  /// As learned so far.
  [[nodiscard]] std::uint64_t lines_of(const std::string& producer) const;
  /// Empty unless the journal is failing.
  [[nodiscard]] std::string journal_error() const { return pipeline_.status().disk_error; }

 private:
  Batcher::Outlet outlet();
  Stream& lasting_stream(Origin::Kind kind, const std::string& name);
  KeyedRequest progress_of(std::string_view key, std::string_view lines) const;
  Verdict take(const Line& line, Stream& stream);
  void take_record(std::string_view record, Stream& stream);
  void report(const Rejection& rejection, const Stream& stream);
  Job on_loop(Job job);
  void tell_time();
  void tick();

  Loop& loop_;
  const LiveState& live_;
  Pipeline& pipeline_;
  Telemetry& telemetry_;
  double upstream_r_;
  SamplingSettings sampling_;
  KeyedRequests requests_;  ///< As the state's will be when all that was submitted is learned.

  LineDecoder decoder_;
  std::optional<Batcher> batcher_;  ///< It is made anew for each model.
  Job done_;                        ///< For the open batch.
  /// They outlast a request, so that a mismatch of `upstream_r` between requests is noticed.
  std::map<std::pair<Origin::Kind, std::string>, Stream> streams_;

  std::optional<JoinClock> clock_;
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
  bool submitted_since_tick_ = false;
};

}  // namespace clickodds
