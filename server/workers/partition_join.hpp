#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/io/thread.hpp"
#include "server/workers/workbench.hpp"

namespace clickodds {

/// Turns the records of one partition into labelled, thinned events. It knows nothing of Kafka's
/// client. For the thread of its workbench, which must outlive it.
class PartitionJoin {
 public:
  struct Record {
    std::int64_t offset;
    double time;  ///< Unix seconds.
    std::string_view key;
    std::string_view value;
  };

  /// What is to be written together with `progress()`.
  struct Outbox {
    struct Entry {
      std::string key;
      std::string value;
    };

    std::vector<Entry> entries;
    std::size_t bytes = 0;
    WrittenCounts counts;
  };

  /// `name` is for messages. The records must come from `from.replay_from` on. `commit` is called
  /// when the outbox is full, and must empty it or throw.
  PartitionJoin(std::string name, const JoinProgress& from, Workbench& bench, Job commit);

  void take(const Record& record);
  /// As those of ResumableJoiner.
  void pass_to(std::int64_t offset);
  void note_silence(double seconds);
  void doubt_silence() { joiner_.doubt_silence(); }
  [[nodiscard]] JoinProgress progress() { return joiner_.progress(); }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const ResumableJoiner& joiner() const { return joiner_; }
  [[nodiscard]] const Outbox& outbox() const { return outbox_; }
  /// Empties the outbox, once it has been committed.
  void count_as_written();

 private:
  Verdict add_line(const Line& line, const LinePlace& place, const Record& record);
  Verdict add_labelled(const Line& line, const Skim& skim, const LinePlace& place, double time);
  void check_key(const Skim& skim, const Record& record);
  ResumableJoiner::Ticket keep(const Line& line, const LinePlace& place);
  void release_due();
  Verdict let_go(const ResumableJoiner::Released& released);
  Verdict write_event(const Line& line, std::string id, const Labelling& labelling);
  Verdict post(Outbox::Entry entry, std::uint64_t& count);
  void count_rejection(const Rejection& rejection, std::int64_t offset);

  std::string name_;
  Workbench& bench_;
  Job commit_;
  ByteQueue lines_;  ///< Those that wait in the joiner.
  ResumableJoiner joiner_;
  Outbox outbox_;
};

}  // namespace clickodds
