#include "server/workers/partition_join.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "proto/formats/join_progress.hpp"

namespace clickodds {
namespace {

constexpr double log_start = 1'767'225'600;
constexpr double log_window = 10;

struct RawRecord {
  double time;
  std::string key;
  std::string value;
};
using RawLog = std::vector<RawRecord>;

/// A partition's workers, one after another, and what they have committed.
class Relay {
 public:
  explicit Relay(RawLog log, double r = 1, std::uint64_t memory = 1 << 20)
      : bench({.window = log_window, .sampling = {.r = r}, .memory = memory}, telemetry),
        log_(std::move(log)) {
    hand_over();
  }

  /// The new owner has only what was committed.
  void hand_over() {
    const JoinProgress from = read_join_progress(offset_, metadata_);
    join_.emplace("raw/0", from, bench, [this] { commit(); });
    next_ = from.replay_from;
  }

  /// False at the end of the log.
  bool read(std::int64_t records) {
    for (; records > 0 && next_ < std::ssize(log_); --records, ++next_)
      join_->take({next_, log_[next_].time, log_[next_].key, log_[next_].value});
    return next_ < std::ssize(log_);
  }

  void commit() {
    if (join_->joiner().replaying()) return;
    largest_commit = std::max(largest_commit, join_->outbox().bytes);
    for (const auto& entry : join_->outbox().entries) written.push_back(entry.value);
    const JoinProgress progress = join_->progress();
    offset_ = progress.next;
    metadata_ = write_join_progress(progress);
    longest_replay = std::max(longest_replay, progress.next - progress.replay_from);
    join_->count_as_written();
  }

  void stay_silent(int seconds) {
    for (int i = 0; i < seconds; ++i) join_->note_silence(1);
    commit();
  }

  const std::vector<std::string>& finish() {
    read(INT64_MAX);
    stay_silent(3 * static_cast<int>(log_window));
    return written;
  }

  Telemetry telemetry;
  Workbench bench;
  std::vector<std::string> written;
  std::size_t largest_commit = 0;
  std::int64_t longest_replay = 0;

 private:
  RawLog log_;
  std::optional<PartitionJoin> join_;
  std::int64_t next_ = 0;
  std::int64_t offset_ = 0;
  std::string metadata_;
};

RawRecord raw_at(double seconds, std::string key, std::string value) {
  return {log_start + seconds, std::move(key), std::move(value)};
}

RawRecord raw_impression(double seconds, const std::string& id, double ts) {
  return raw_at(seconds, id,
                fmt::format(R"({{"id":"{}","ts":{},"features":{{"ad":7}}}})", id, log_start + ts));
}

RawRecord raw_click(double seconds, const std::string& id) {
  return raw_at(seconds, id, fmt::format(R"({{"click":"{}","ts":{}}})", id, log_start + seconds));
}

/// 20 impressions a second, with every kind of line and of disorder. So many come from each of two
/// wrong clocks.
RawLog unruly_log(std::uint64_t seed, double wrong) {
  Random random = Random::seeded(seed);
  const auto chance = [&](double p) { return random.uniform() < p; };
  RawLog log;
  for (int i = 0; i < 3000; ++i) {
    const std::string id = fmt::format("i{}", i);
    const double now = i / 20.0 + (i > 2000 ? 40 : 0);
    const double error = chance(wrong) ? 200 : chance(wrong) ? -100 : -random.uniform();
    RawRecord impression = raw_impression(now, id, now + error);
    if (chance(0.05)) impression.value = id + "|ad 7";
    log.push_back(impression);
    if (chance(0.05)) log.push_back(raw_at(now + 5 * random.uniform(), id, impression.value));
    while (chance(0.3)) log.push_back(raw_click(now - 3 + 16 * random.uniform(), id));
    if (chance(0.05)) log.push_back(raw_at(now + 2, id, fmt::format(R"({{"click":"{}"}})", id)));
    if (chance(0.05)) {
      log.push_back(raw_at(now + 30 * random.uniform(), id,
                           fmt::format("{{\"conversion\":\"{0}\"}}\n\nnonsense\n1 '{0}|a b", id)));
    }
  }
  std::ranges::stable_sort(log, {}, &RawRecord::time);
  return log;
}

TEST_CASE("however often a partition changes hands, the same lines are written in the same order") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    const bool right_clocks = seed % 4 == 0;
    const RawLog log = unruly_log(seed, right_clocks ? 0 : 0.01);
    Relay undisturbed(log, 3);
    Relay disturbed(log, 3, seed % 2 == 0 ? 0 : 1 << 20);
    Random random = Random::seeded(seed);
    while (disturbed.read(static_cast<std::int64_t>(random.next() % 400))) {
      if (random.uniform() < 0.7) disturbed.commit();
      if (random.uniform() < 0.2) disturbed.hand_over();
    }
    CHECK(undisturbed.finish().size() > 1500);
    CHECK((disturbed.finish() == undisturbed.written));
    if (right_clocks) CHECK(disturbed.longest_replay < 1300);  // Four windows.
    disturbed.hand_over();
    CHECK((disturbed.finish() == undisturbed.written));
  }
}

TEST_CASE("a worker labels as the daemon does, and other outcomes follow their impressions") {
  Relay relay({raw_click(0, "early"), raw_impression(1, "early", 1), raw_impression(2, "joined", 2),
               raw_impression(3, "late", 3), raw_impression(3, "joined", 2), raw_click(4, "joined"),
               raw_click(5, "joined"), raw_at(5, "joined", R"({"outcome":"win","id":"joined"})"),
               raw_click(5, "stray"), raw_click(14, "late")});
  const auto event = [](int label, const char* id, int ts) {
    return fmt::format(
        R"({{"label":{},"upstream_r":1,"label_delay":10,"id":"{}","ts":{},"features":{{"ad":7}}}})",
        label, id, log_start + ts);
  };
  CHECK(relay.finish() == std::vector<std::string>{event(1, "early", 1), event(1, "joined", 2),
                                                   event(0, "late", 3),
                                                   R"({"outcome":"win","id":"joined"})"});
  Json stats;
  relay.bench.report(stats);
  for (const char* fate : {"joined", "early", "duplicate", "late", "unmatched"})
    CHECK_MESSAGE(stats["join"][fate] == 1, fate);
  CHECK(stats["join"]["repeated_impressions"] == 1);
  CHECK(stats["join"]["released"] == 4);
}

TEST_CASE("a silent partition gives up its impressions after a window, and not before") {
  Relay relay({raw_impression(0, "a", 0)});
  relay.read(1);
  relay.stay_silent(static_cast<int>(log_window));
  CHECK(relay.written.empty());
  relay.stay_silent(2);
  CHECK(relay.written.size() == 1);
}

TEST_CASE("a window that ends all at once waits on disk, and is committed in parts") {
  RawLog log;
  const std::string long_value(10'000, 'x');
  for (int i = 0; i < 1500; ++i) {
    const std::string id = fmt::to_string(i);
    log.push_back(
        raw_at(0, id, fmt::format(R"({{"id":{},"features":{{"a":"{}"}}}})", id, long_value)));
  }
  Relay relay(log);
  relay.read(1500);
  CHECK(relay.bench.pool.bytes_in_memory() == 1 << 20);
  CHECK(relay.bench.pool.bytes_on_disk() > 13 << 20);
  CHECK(relay.finish().size() == 1500);
  CHECK(std::ranges::all_of(
      relay.written, [&](const std::string& line) { return line.ends_with(long_value + "\"}}"); }));
  CHECK(relay.largest_commit < 5 << 20);
  CHECK(relay.bench.pool.bytes_on_disk() == 0);
}

TEST_CASE("progress in version 1 of its format is read, and what is not a worker's is refused") {
  const std::string saved =
      R"({"clickodds_join":1,"clock":1767225660.0,"first_click":15,)"
      R"("latest":1767225660.5,"leap_clock":0.0,)"
      R"("leap_lines":0.0,"leap_ts":0.0,"lines":200.0,"mark_offset":20,"oldest_line":1,)"
      R"("oldest_offset":30,"replay_from":10,"source":[1767225660.25,1767225660.0,0.0,1.0],)"
      R"("steps":9.0,"timed":true})";
  const JoinProgress progress = read_join_progress(40, saved);
  CHECK((progress.replay_from == 10 && progress.oldest == LinePlace{30, 1} && progress.next == 40));
  CHECK(write_join_progress(progress) == saved);
  CHECK(read_join_progress(40, "").replay_from == 40);
  CHECK_THROWS_WITH(read_join_progress(25, saved), doctest::Contains("does not fit"));
  CHECK_THROWS_WITH(read_join_progress(0, "mine"), doctest::Contains("not committed by a join"));
  CHECK_THROWS_WITH(read_join_progress(0, R"({"clickodds_join":2})"), doctest::Contains("later"));
}

}  // namespace
}  // namespace clickodds
