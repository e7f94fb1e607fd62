#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/base/failure.hpp"
#include "server/engine/decoders.hpp"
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
  std::size_t number = 0;  ///< The partition's. It decides which thread decodes it.
};

/// A thread that reads lines and has them decoded. It is only for the thread of its loop, and calls
/// back on that thread.
class Ingest {
 public:
  Ingest(Loop& loop, Decoders& decoders, const LiveState& live, Pipeline& pipeline,
         Telemetry& telemetry);

  [[nodiscard]] Loop& loop() { return loop_; }

  [[nodiscard]] Stream open_stream(Origin::Kind kind, const std::string& name) const {
    return {{kind, name}, {name, upstream_r_}};
  }

  /// Takes the stream's next line. A rejected one is counted and reported. There is one open batch,
  /// so the caller must `submit` before it yields the thread.
  Verdict add(const Line& line, Stream& stream);

  // In each of these, `done` runs once the effect is durable and shows in predictions.
  /// It is not `urgent` if more lines are coming, for which the sender need not wait.
  void submit(const Origin& origin, Job done = {}, bool urgent = true);
  /// Of a document whose `key` is among the `requests`, it takes only the lines that a crash cut
  /// off. An empty key is none. Throws KeyReused.
  void submit_document(const std::string& source, std::string_view key, std::string& lines,
                       KeyedRequests& requests, std::function<void(Receipt)> done);
  void submit_records(Records& stretch);
  void change_sampling(std::string_view model, const SamplingSettings& settings, Job done);
  void end_hold(std::string_view model, Job done);
  void when_learned(Job done);
  /// The same, and it tells how many lines of this producer there have then been.
  void when_learned(const std::string& producer, std::function<void(std::uint64_t)> done);

  /// See `Decoders::set_behind`.
  void set_behind(const void* source, bool behind) { decoders_.set_behind(source, behind); }
  [[nodiscard]] Outcomes outcomes() const { return decoders_.outcomes(); }
  [[nodiscard]] bool joins() const { return decoders_.has_clock(); }

  /// Empty unless the journal is failing.
  [[nodiscard]] std::string journal_error() const { return pipeline_.status().disk_error; }

 private:
  Decoders::Decoder& decoder() { return *(borrowed_ ? borrowed_ : borrowed_ = decoders_.borrow()); }
  Stream& lasting_stream(Origin::Kind kind, const std::string& name);
  Verdict take(const Line& line, Stream& stream);
  void take_record(std::string_view record, Stream& stream);
  void flush_if_full(const Origin& origin);
  void report(const Rejection& rejection, const Stream& stream);
  Job on_loop(Job job);

  Loop& loop_;
  Decoders& decoders_;
  const LiveState& live_;
  Pipeline& pipeline_;
  Telemetry& telemetry_;
  double upstream_r_;
  Decoders::Borrowed borrowed_;  ///< Null unless a batch is open.
  /// They outlast a request, so that a mismatch of `upstream_r` between requests is noticed.
  std::map<std::pair<Origin::Kind, std::string>, Stream> streams_;
};

}  // namespace clickodds
