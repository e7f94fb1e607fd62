#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "server/health/daemon_reasons.hpp"
#include "server/health/history.hpp"
#include "server/reports/stats.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

/// The kinds of reason for a daemon whose stats went from the first to the second in so long.
std::string troubles_after(double seconds, const char* before, const char* after) {
  const Pulse start = Pulse::of(Json::parse(before), 0);
  Pulses pulses{start, start, start, start, start};
  const Json stats = Json::parse(after);
  pulses.advance(Pulse::of(stats, seconds));
  Reasons reasons;
  check_daemon(stats, pulses, reasons);
  std::string kinds;
  for (const Reason& reason : reasons) (kinds += kinds.empty() ? "" : " ") += name_of(reason.kind);
  return kinds;
}

}  // namespace

TEST_CASE("learning has stopped when impressions pile up for longer than a window can last") {
  const char* const before = R"({"received":5,"pending":4,"join":{"released":1}})";
  const char* const stuck =
      R"({"received":900,"pending":899,"join":{"released":1,"window_seconds":60}})";
  const char* const moving =
      R"({"received":900,"pending":898,"join":{"released":2,"window_seconds":60}})";
  CHECK(troubles_after(100, before, stuck).empty());
  CHECK(troubles_after(130, before, stuck) == "learning_stopped");
  CHECK(troubles_after(130, before, moving).empty());
}

TEST_CASE("senders are judged by what they have sent lately") {
  const char* const before = R"({"received":1000,"rejected":900,"join":{"late":500}})";
  CHECK(troubles_after(60, before, before).empty());
  CHECK(troubles_after(301, before, before) == "no_events");
  const auto after = [&](int rejected, int late) {
    const Json stats = {{"received", 2000},
                        {"rejected", 900 + rejected},
                        {"join", {{"joined", 200}, {"late", 500 + late}}}};
    return troubles_after(60, before, stats.dump().c_str());
  };
  CHECK(after(8, 20).empty());
  CHECK(after(16, 40) == "rejections late_clicks");
}

TEST_CASE("lag in Kafka is judged in seconds, and a loss shows for an hour") {
  const auto lagging = [](int read) {
    const Json partitions = {{"0", {{"lag", 4000}}}, {"1", {{"lag", 4000}}}, {"2", {{"lag", {}}}}};
    const Json stats = {
        {"kafka", {{"events", {{"read_records", read}, {"partitions", partitions}}}}}};
    return troubles_after(60, "{}", stats.dump().c_str());
  };
  CHECK(lagging(6000) == "kafka_lag");
  CHECK(lagging(9000).empty());
  const char* const lost = R"({"kafka":{"events":{"lost_records":500}}})";
  CHECK(troubles_after(10, lost, lost) == "kafka_records_lost");
  CHECK(troubles_after(3601, lost, lost) == "no_events");
}

TEST_CASE("a failing disk and a lagging learner are reasons") {
  CHECK(troubles_after(1, "{}", R"({"storage":{"log_failing":true,"checkpoint_failing":true},
      "learner":{"lag_seconds":30}})") == "log_failing checkpoint_failing learner_lag");
}

TEST_CASE("a replica is judged by its model's age, and not by its lack of events") {
  CHECK(troubles_after(900, "{}", R"({"role":"replica","ready":false})") == "not_ready");
  CHECK(troubles_after(900, "{}", R"({"role":"replica","ready":true})").empty());
  CHECK(troubles_after(900, "{}", R"({"role":"replica","ready":true,
      "kafka":{"replica":{"failing":true}},"replica":{"staleness_seconds":61}})") ==
        "kafka_failing replica_stale");
}

TEST_CASE("history reaches back a day, and half an hour in detail") {
  constexpr double end = 90'000;
  Json stats = stats_json(Figures::of(small_state()));
  stats["predictions"] = 0;
  History history;
  for (double time = 0; time <= end; time += time < end - 2000 ? 20 : History::fine_interval) {
    history.add(stats, time);
  }
  const Json day = history.json(86400)["samples"];
  CHECK(day.size() == 1440);
  CHECK(day.front()["time"].get<double>() <= end - 86400 + 60);
  CHECK(day.back()["time"] == end);
  CHECK(history.json(1800)["samples"].size() == 900);
  CHECK(history.json(3600)["samples"].size() == 61);
}

}  // namespace clickodds
