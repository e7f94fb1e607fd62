#include "server/health/daemon_reasons.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/base/text.hpp"
#include "server/health/model_reasons.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

/// A daemon leaves out the parts that it does not run, and those read as zero.
template <class T>
T stat_at(const Json& stats, const char* path) {
  const Json::json_pointer pointer(path);
  return stats.contains(pointer) ? stats[pointer].get<T>() : T{};
}

void check_storage(const Json& stats, Reasons& reasons) {
  if (stat_at<bool>(stats, "/storage/log_failing")) {
    reasons.push_back(
        {Trouble::log_failing,
         fmt::format("The journal cannot be written, so no events are taken: {}. Free "
                     "space on the disk, or mend it.",
                     stat_at<std::string>(stats, "/storage/error"))});
  }
  if (stat_at<bool>(stats, "/storage/checkpoint_failing")) {
    reasons.push_back(
        {Trouble::checkpoint_failing,
         "The last attempt at a checkpoint failed, so the journal keeps growing. Make "
         "room on the disk, or lower --keep-checkpoints."});
  }
  constexpr double longest_lag = 10;  // A sound sync takes milliseconds.
  if (const auto lag = stat_at<double>(stats, "/learner/lag_seconds"); lag > longest_lag) {
    reasons.push_back({Trouble::learner_lag,
                       fmt::format("The learner is {:.0f} s behind its senders. Check the disk; if "
                                   "a core is saturated instead, raise r.",
                                   lag)});
  }
}

void check_senders(const Pulses& pulses, Reasons& reasons) {
  const Pulse& now = pulses.now;
  if (const auto refused = now.refused_senders - pulses.minute_ago.refused_senders) {
    reasons.push_back({Trouble::refused_senders,
                       fmt::format("Senders were refused {} time(s) in the last minute, so their "
                                   "events are not learned. Check their tokens, and the log.",
                                   count_text(refused))});
  }
  constexpr double most_rejected = 0.01;  // More could shift p, if they are mostly of one label.
  const auto rejected = static_cast<double>(now.rejected - pulses.minute_ago.rejected);
  const auto received = static_cast<double>(now.received - pulses.minute_ago.received);
  if (rejected > most_rejected * received) {
    reasons.push_back({Trouble::rejections,
                       fmt::format("{} of the last minute's lines were rejected. The latest ones "
                                   "are listed with their causes: mend their sender.",
                                   percent_text(rejected / received))});
  }
  constexpr double longest_silence = 300;  // Senders that flush each minute are not silent.
  if (const double silence = now.time - pulses.last_line.time; silence > longest_silence) {
    reasons.push_back({Trouble::no_events,
                       fmt::format("No line has come for {:.0f} minutes, so the model is growing "
                                   "old. Check the senders.",
                                   silence / 60)});
  }
}

void check_joining(const Json& stats, const Pulses& pulses, Reasons& reasons) {
  check_lost_clicks(pulses.half_hour_ago.clicks, pulses.now.clicks, reasons);
  // A window may last twice its length, when its source falls silent or after a restart.
  constexpr double spare_seconds = 5;
  const auto window = stat_at<double>(stats, "/join/window_seconds");
  const double wait = pulses.now.time - pulses.last_release.time;
  if (wait <= 2 * window + spare_seconds || pulses.now.pending <= pulses.last_release.pending)
    return;
  const auto source = stat_at<std::string>(stats, "/join/slowest_source");
  reasons.push_back(
      {Trouble::learning_stopped,
       fmt::format("No impression has been learned for {:.0f} s, though a window is {:g} s, and {} "
                   "have piled up. Check {}, since windows end by the earliest ts.",
                   wait, window, count_text(pulses.now.pending),
                   source.empty() ? "the senders' clocks" : "the clock of " + excerpt(source))});
}

/// Right keys do not help if two producers hash them differently. A feed that has done so from the
/// start looks sound to the learner, so this judges all the outcomes since the worker started.
void check_partitioners(const Pulses& pulses, Reasons& reasons) {
  constexpr std::uint64_t enough = 100;
  const ClickCounts& clicks = pulses.now.clicks;
  const std::uint64_t matched = clicks.joined + clicks.early + clicks.late;
  if (clicks.unmatched < std::max(enough, matched) ||
      clicks.unmatched == pulses.minute_ago.clicks.unmatched) {
    return;
  }
  reasons.push_back(
      {Trouble::wrong_keys,
       fmt::format("{} of {} outcomes had no impression in their partition, so p is too low. Give "
                   "all producers one partitioner: librdkafka needs partitioner=murmur2_random to "
                   "agree with Java's.",
                   count_text(clicks.unmatched), count_text(clicks.unmatched + matched))});
}

/// Outcomes are judged by themselves, since they are few and often have a producer of their own.
void check_keys(const Pulses& pulses, Reasons& reasons) {
  const Pulse& before = pulses.minute_ago;
  for (const std::size_t kind : {0, 1}) {
    const auto all = static_cast<double>(pulses.now.keyed[kind] - before.keyed[kind]);
    const auto wrong =
        static_cast<double>(pulses.now.wrongly_keyed[kind] - before.wrongly_keyed[kind]);
    if (wrong <= all / 2) continue;
    reasons.push_back(
        {Trouble::wrong_keys,
         fmt::format("{} of the last minute's {} came under a key that is not their "
                     "id, so clicks miss their impressions and p falls. Make the "
                     "impression's id the key of each record.",
                     percent_text(wrong / all), kind == 0 ? "impressions" : "outcomes")});
    return;
  }
  check_partitioners(pulses, reasons);
}

bool is_worker(const Json& stats) {
  return stats.value("role", "") == "join";
}

void check_kafka(const Json& stats, const Pulses& pulses, Reasons& reasons) {
  if (!stats.contains("kafka")) return;
  for (const auto& [client, report] : stats["kafka"].get_ref<const Json::object_t&>()) {
    if (!report.value("failing", false)) continue;
    reasons.push_back({Trouble::kafka_failing,
                       fmt::format("The Kafka client for {} is failing: {}. Check the brokers, the "
                                   "credentials and the topics.",
                                   client, report.value("error", "see the log"))});
  }
  double lag = 0;
  for (const Json& partition : stat_at<Json>(stats, "/kafka/events/partitions")) {
    if (partition["lag"].is_number()) lag += partition["lag"].get<double>();
  }
  constexpr double longest_lag = 60;
  const double seconds = pulses.now.time - pulses.minute_ago.time;
  const auto read = static_cast<double>(pulses.now.kafka_read - pulses.minute_ago.kafka_read);
  if (seconds >= longest_lag / 2 && lag * seconds > longest_lag * read) {
    reasons.push_back(
        {Trouble::kafka_lag,
         fmt::format("{} records wait in Kafka, and {} were read in the last minute. "
                     "{} before their retention ends.",
                     count_text(lag), count_text(read),
                     is_worker(stats) ? "Add workers" : "Raise r or speed up the disk")});
  }
  constexpr double loss_shown_for = 3600;
  if (pulses.now.kafka_lost > 0 && pulses.now.time - pulses.last_loss < loss_shown_for) {
    reasons.push_back({Trouble::kafka_records_lost,
                       fmt::format("Kafka deleted {} records before they were read. Make the "
                                   "topic's retention longer than your longest outage.",
                                   count_text(pulses.now.kafka_lost))});
  }
}

void check_replica(const Json& stats, Reasons& reasons) {
  if (!stats.value("ready", false)) {
    reasons.push_back({Trouble::not_ready,
                       "No model that is fit to bid on has arrived yet. Check that the learner is "
                       "running and ready."});
  }
  constexpr double longest_staleness = 60;  // A sound learner is heard from every few seconds.
  const auto staleness = stat_at<double>(stats, "/replica/staleness_seconds");
  if (stat_at<bool>(stats, "/replica/failing") && !stat_at<bool>(stats, "/kafka/replica/failing")) {
    reasons.push_back({Trouble::replica_stale,
                       fmt::format("This replica cannot follow its learner: {}. Check the learner, "
                                   "its URL and the token.",
                                   stat_at<std::string>(stats, "/replica/error"))});
  } else if (staleness > longest_staleness) {
    reasons.push_back({Trouble::replica_stale,
                       fmt::format("This replica's model is {:.0f} s out of date. If other "
                                   "replicas' are too, check the learner; if not, its connection.",
                                   staleness)});
  }
}

}  // namespace

Pulse Pulse::of(const Json& stats, double time) {
  const auto count = [&](const char* path) { return stat_at<std::uint64_t>(stats, path); };
  return {.time = time,
          .received = count("/received"),
          .rejected = count("/rejected"),
          .refused_senders = count("/refused_senders"),
          .pending = count("/pending"),
          .released = count("/join/released"),
          .clicks = {.joined = count("/join/joined"),
                     .early = count("/join/early"),
                     .late = count("/join/late"),
                     .unmatched = count("/join/unmatched")},
          .kafka_read = count("/kafka/events/read_records"),
          .kafka_lost = count("/kafka/events/lost_records"),
          .keyed = {count("/lines/impression"), count("/lines/outcome")},
          .wrongly_keyed = {count("/wrong_keys/impression"), count("/wrong_keys/outcome")}};
}

void Pulses::advance(const Pulse& next) {
  if (next.received != now.received) last_line = next;
  if (next.released != now.released || now.pending == 0) last_release = next;
  if (next.kafka_lost != now.kafka_lost) last_loss = next.time;
  now = next;
}

void check_daemon(const Json& stats, const Pulses& pulses, Reasons& reasons) {
  check_kafka(stats, pulses, reasons);
  if (stats.value("role", "") == "replica") return check_replica(stats, reasons);
  check_storage(stats, reasons);
  check_senders(pulses, reasons);
  check_joining(stats, pulses, reasons);
  if (is_worker(stats)) check_keys(pulses, reasons);
}

void suggest_sending(const Json& stats, Reasons& reasons) {
  const auto empty = std::ranges::find(reasons, Trouble::not_ready, &Reason::kind);
  if (empty == reasons.end() || stats["role"] != "learner" || stats["received"] != 0) return;
  auto address = stat_at<std::string>(stats, "/events_address");
  if (address.starts_with("0.0.0.0:") || address.starts_with("[::]:"))
    address.replace(0, address.rfind(':'), "127.0.0.1");
  empty->message += " Try: clickodds send FILE";
  if (address != "127.0.0.1:7600") empty->message += " --to " + address;
}

}  // namespace clickodds
