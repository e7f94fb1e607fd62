#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/join/joiner.hpp"

namespace clickodds {

/// Where a line is in a partition.
struct LinePlace {
  std::int64_t offset = 0;
  std::uint64_t line = 0;  ///< Within the record at that offset.

  friend std::strong_ordering operator<=>(const LinePlace&, const LinePlace&) = default;
};

/// What a joiner knew of the time, just before the record at `offset`.
struct TimeMark {
  std::int64_t offset = 0;
  Horizon horizon;
  double clock = 0;
  bool timed = false;  ///< The last impression had a `ts` of its own.
};

/// All that a new owner of a partition needs, beside its records, to go on as the old one would.
struct JoinProgress {
  std::int64_t replay_from = 0;  ///< Early clicks, and the ids that may be repeated, begin here.
  TimeMark mark;                 ///< At or before `oldest`.
  LinePlace oldest;              ///< The lines before it have left, and none from it on has.
  std::int64_t next = 0;         ///< The first record that had not been read.
  std::int64_t first_click = 0;  ///< The clicks before this offset have been given up.

  /// For a partition that has no past before this offset.
  static JoinProgress starting_at(std::int64_t offset) {
    return {offset, {offset}, {offset}, offset, offset};
  }
};

/// A Joiner for one partition of a log, whose state can be built again by reading a part of that
/// log. Its times all come from the records, so the same records give the same labels. Only
/// `note_silence` depends on when they are read.
///
/// It holds no text: each line waits as a `Ticket`. For one thread.
class ResumableJoiner {
 public:
  struct Ticket {
    LinePlace place;
    std::uint64_t position = 0;  ///< Where the caller keeps the line,
    std::uint64_t size = 0;      ///< and its length.
  };
  struct Released {
    Ticket ticket;
    Stamp stamp;
    std::optional<bool> label;  ///< Empty for a line that only waited its turn.
  };
  struct Click {
    std::int64_t offset;
    std::string id;
  };
  struct Counts {
    ClickCounts clicks;
    std::uint64_t released = 0;  ///< Impressions, with the repeated ones.
    std::uint64_t repeated = 0;
  };

  /// The records must come from `from.replay_from` on. `counts` gains what was not counted before.
  ResumableJoiner(double window, std::unique_ptr<Spool> spool, const JoinProgress& from,
                  Counts& counts);

  /// Call before a record's lines, with its timestamp in Unix seconds.
  void begin_record(std::int64_t offset, double time);
  /// Says that all before this offset has been read.
  void pass_to(std::int64_t offset);

  /// Whether the records in hand are those that an earlier owner has read.
  [[nodiscard]] bool replaying() const { return next_ < from_.next; }
  [[nodiscard]] bool has_left(const LinePlace& place) const { return place < from_.oldest; }

  // A line without a `ts` happened at the time of its record.
  void add_impression(std::string_view id, std::optional<double> ts, const Ticket& ticket);
  void add_click(std::string_view id, std::optional<double> ts);
  /// A line that is not joined, but must not overtake the impressions before it.
  void add_passenger(const Ticket& ticket);

  /// Says that the partition has been read to where it ended so many seconds after the last such
  /// call. After a window without impressions, all windows end.
  void note_silence(double seconds);
  /// Says that the silence may be an outage, after which senders need time to catch up.
  void doubt_silence() { without_impressions_ = without_lines_ = {}; }

  // Call these after each record and each `note_silence`, until they give nothing.
  std::optional<Released> release();
  /// A click whose impression can no longer come.
  std::optional<Click> give_up_click();

  /// Only between records, and not while `replaying`.
  [[nodiscard]] JoinProgress progress();
  [[nodiscard]] std::int64_t next() const { return next_; }
  [[nodiscard]] std::uint64_t waiting() const { return joiner_.waiting.size(); }

 private:
  struct Silence {
    double seconds = 0;
    /// The last line came in the next period that is noted, or in the one after.
    int unsure_periods = 2;

    void add(double period) {
      if (unsure_periods == 0) seconds += period;
      if (unsure_periods > 0) --unsure_periods;
    }
  };

  void mark_time(std::int64_t offset);
  [[nodiscard]] bool is_first_click_due() const;
  void collect_counts();

  Joiner joiner_;
  Counts& counts_;
  const JoinProgress from_;
  std::int64_t next_;
  double record_time_ = 0;
  bool timed_ = false;
  bool restored_ = false;       ///< `from_.mark` has been put in force.
  std::deque<TimeMark> marks_;  ///< Oldest first.
  std::deque<Click> clicks_;    ///< One for each of the joiner's `click_order`.
  Silence without_impressions_;
  Silence without_lines_;
};

}  // namespace clickodds
