#include "core/join/resumable_joiner.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/base/hash.hpp"
#include "core/base/random.hpp"

namespace clickodds {
namespace {

using Ticket = ResumableJoiner::Ticket;

/// A passenger's time, by which it is due as soon as it is first in the queue.
constexpr double long_ago = -std::numeric_limits<double>::infinity();

ExampleView waiting_line(const Stamp& stamp, const Ticket& ticket) {
  return {.example = {.kind = EventKind::impression},
          .stamp = &stamp,
          .note = {reinterpret_cast<const char*>(&ticket), sizeof ticket}};
}

Ticket ticket_of(const ExampleView& view) {
  Ticket ticket;
  std::memcpy(&ticket, view.note.data(), sizeof ticket);
  return ticket;
}

}  // namespace

ResumableJoiner::ResumableJoiner(double window, std::unique_ptr<Spool> spool,
                                 const JoinProgress& from, Counts& counts)
    : counts_(counts), from_(from), next_(from.replay_from) {
  joiner_.window = window;
  // A worker has a joiner for each of its partitions, so each is smaller than a daemon's.
  joiner_.finished_slots = 1 << 20;
  joiner_.waiting = {.chunk_bytes = 64 << 10, .spool = std::move(spool)};
  mark_time(next_);
  pass_to(next_);
}

void ResumableJoiner::mark_time(std::int64_t offset) {
  marks_.push_back({offset, joiner_.horizon, joiner_.clock, timed_});
  joiner_.horizon.listen("", false, joiner_.clock, joiner_.window);
}

void ResumableJoiner::pass_to(std::int64_t offset) {
  next_ = std::max(next_, offset);
  if (restored_ || next_ < from_.mark.offset) return;
  restored_ = true;
  joiner_.horizon = from_.mark.horizon;
  joiner_.clock = from_.mark.clock;
  timed_ = from_.mark.timed;
  mark_time(from_.mark.offset);
}

void ResumableJoiner::begin_record(std::int64_t offset, double time) {
  constexpr double marks_in_a_window = 8;
  pass_to(offset);
  Horizon& horizon = joiner_.horizon;
  const double since_mark = std::abs(horizon.latest - marks_.back().horizon.latest);
  if (since_mark >= joiner_.window / marks_in_a_window) mark_time(offset);
  record_time_ = time;
  // In whole seconds, most records leave the clock as it is.
  if (const double clock = std::floor(time); clock != joiner_.clock) {
    horizon.listen("", false, joiner_.clock = clock, joiner_.window);
    horizon.finish(false);
  }
}

void ResumableJoiner::add_impression(std::string_view id, std::optional<double> ts,
                                     const Ticket& ticket) {
  timed_ = ts.has_value();
  without_impressions_ = without_lines_ = {};
  const Stamp stamp{hash_text(id), ts.value_or(record_time_), joiner_.clock};
  // A replay has other impressions waiting than the first reading had, which must not matter.
  joiner_.add_impression(waiting_line(stamp, ticket), /*anything_waits=*/true);
  if (has_left(ticket.place)) joiner_.release(/*close_all=*/true);  // Only its id is wanted.
  collect_counts();
}

void ResumableJoiner::add_click(std::string_view id, std::optional<double> ts) {
  without_lines_ = {};
  joiner_.add_click({hash_text(id), ts.value_or(timed_ ? NAN : record_time_), joiner_.clock});
  if (joiner_.click_order.size() > clicks_.size()) clicks_.push_back({next_, std::string(id)});
  collect_counts();
}

void ResumableJoiner::add_passenger(const Ticket& ticket) {
  if (has_left(ticket.place)) return;
  // Its place serves as an id, so that it is not taken for a repeat.
  const Stamp stamp{scramble(scramble(ticket.place.offset + 1) + ticket.place.line), long_ago};
  joiner_.waiting.push(waiting_line(stamp, ticket));
  joiner_.waiting.spill();
}

void ResumableJoiner::note_silence(double seconds) {
  if (replaying()) return;
  const double before = without_impressions_.seconds;
  without_impressions_.add(seconds);
  without_lines_.add(seconds);

  Horizon& horizon = joiner_.horizon;
  if (without_lines_.seconds >= Horizon::telling_silence) horizon.settle();
  if (before < joiner_.window && without_impressions_.seconds >= joiner_.window) {
    horizon = {};  // Nothing will be waiting, so the next impressions may be of any time.
    mark_time(next_);
  }
  if (without_lines_.seconds >= 2 * joiner_.window && waiting() == 0) {
    marks_.clear();
    mark_time(next_);
  }
  horizon.listen("", false, joiner_.clock, joiner_.window);
}

std::optional<ResumableJoiner::Released> ResumableJoiner::release() {
  if (replaying()) return std::nullopt;
  while (!clicks_.empty() && clicks_.front().offset < from_.first_click) {
    clicks_.pop_front();
    joiner_.drop_oldest_click();
  }
  const std::optional<ExampleView> view =
      joiner_.release(without_impressions_.seconds >= joiner_.window);
  collect_counts();
  if (!view) return std::nullopt;
  Released released{ticket_of(*view), *view->stamp};
  if (released.stamp.ts == long_ago) return released;
  ++counts_.released;
  released.label = view->example.label();
  return released;
}

bool ResumableJoiner::is_first_click_due() const {
  constexpr std::size_t most_clicks = Joiner::max_clicks / 4;
  if (replaying())
    return clicks_.front().offset < from_.first_click && joiner_.oldest_click_has_expired();
  return joiner_.oldest_click_has_expired() || clicks_.size() > most_clicks ||
         without_lines_.seconds >= 2 * joiner_.window;
}

std::optional<ResumableJoiner::Click> ResumableJoiner::give_up_click() {
  while (!clicks_.empty() && is_first_click_due()) {
    Click click = std::move(clicks_.front());
    clicks_.pop_front();
    // The impression of a click in the first window of a replay may lie before its start.
    if (!joiner_.drop_oldest_click() || replaying() || click.offset < from_.oldest.offset) continue;
    ++counts_.clicks.unmatched;
    return click;
  }
  return std::nullopt;
}

void ResumableJoiner::collect_counts() {
  const ClickCounts clicks = std::exchange(joiner_.counts, {});
  const std::uint64_t repeated = std::exchange(joiner_.repeated, 0);
  if (replaying()) return;
  counts_.clicks.joined += clicks.joined;
  counts_.clicks.early += clicks.early;
  counts_.clicks.duplicate += clicks.duplicate;
  counts_.clicks.late += clicks.late;
  counts_.released += repeated;
  counts_.repeated += repeated;
}

JoinProgress ResumableJoiner::progress() {
  LinePlace oldest{next_};
  if (ImpressionQueue& queue = joiner_.waiting; queue.size() > 0) {
    queue.load_oldest();
    ExampleList::Cursor cursor = queue.cursor;
    oldest = ticket_of(queue.front.next(cursor)).place;
  }
  const std::int64_t first_click = clicks_.empty() ? next_ : clicks_.front().offset;
  const auto later = std::ranges::upper_bound(marks_, oldest.offset, {}, &TimeMark::offset);
  const double time_of_oldest = std::prev(later)->horizon.latest;
  // A replay begins a window before the oldest line, for the ids that may come again. It cannot
  // begin before a silence that reset the horizon, since the records do not show that.
  auto start = marks_.begin();
  for (auto mark = start; mark != later; ++mark) {
    const bool is_early_enough = mark->offset <= first_click && mark - start <= 1 &&
                                 std::abs(time_of_oldest - mark->horizon.latest) >= joiner_.window;
    if (is_early_enough || mark->horizon.latest == 0) start = mark;
  }
  marks_.erase(marks_.begin(), start);
  const TimeMark& mark = marks_.front();
  return {std::min(mark.offset, first_click), mark, oldest, next_, first_click};
}

}  // namespace clickodds
