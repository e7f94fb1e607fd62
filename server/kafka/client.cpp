#include "server/kafka/client.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "server/io/file.hpp"

namespace clickodds {
namespace {

using Conf = Owned<rd_kafka_conf_t, rd_kafka_conf_destroy>;
using ErrorText = std::array<char, 512>;

constexpr int query_milliseconds = 1000;

constexpr std::array own_settings = {"auto.offset.reset",    "enable.auto.commit",
                                     "enable.partition.eof", "enable.idempotence",
                                     "isolation.level",      "transactional.id"};

std::string without_blanks(std::string_view text) {
  const std::size_t begin = text.find_first_not_of(" \t\r");
  if (begin == text.npos) return {};
  return std::string(text.substr(begin, text.find_last_not_of(" \t\r") + 1 - begin));
}

Conf make_conf(const KafkaSettings& settings) {
  Conf conf(rd_kafka_conf_new());
  for (ErrorText error{}; const auto& [key, value] : settings) {
    if (rd_kafka_conf_set(conf.get(), key.c_str(), value.c_str(), error.data(), error.size()) !=
        RD_KAFKA_CONF_OK) {
      throw UsageError("Kafka: {}", error.data());
    }
  }
  return conf;
}

/// The user's settings, and for the rest, these.
KafkaSettings with_defaults(const KafkaConfig& config, const KafkaSettings& defaults) {
  KafkaSettings settings = config.settings;
  settings.insert(defaults.begin(), defaults.end());
  settings.insert({{"allow.auto.create.topics", "false"},
                   {"client.id", "clickodds"},
                   {"log_level", "3"},
                   {"log.connection.close", "false"},
                   {"reconnect.backoff.max.ms", "2000"},
                   {"socket.keepalive.enable", "true"},
                   {"topic.metadata.refresh.interval.ms", "2000"}});
  return settings;
}

KafkaSettings consumer_settings(const KafkaConfig& config, const char* offset_reset,
                                KafkaSettings tuning) {
  // A full queue stops fetching for up to a second, so it must hold a second of work.
  const KafkaSettings own = {
      {"queued.min.messages", "1000000"},  {"queued.max.messages.kbytes", "262144"},
      {"fetch.wait.max.ms", "100"},        {"group.id", "clickodds"},
      {"auto.offset.reset", offset_reset}, {"enable.auto.commit", "false"},
      {"enable.partition.eof", "true"},    {"isolation.level", "read_committed"}};
  tuning.insert(own.begin(), own.end());
  // The queue's limits are looked at only between fetches, and a fetch is unpacked whole.
  // librdkafka refuses a limit on fetches that is under its limit on a message.
  if (!config.settings.contains("message.max.bytes")) tuning.emplace("fetch.max.bytes", "4194304");
  return with_defaults(config, tuning);
}

std::string setting_of(rd_kafka_t* client, const char* name) {
  ErrorText value{};
  std::size_t size = value.size();
  rd_kafka_conf_get(rd_kafka_conf(client), name, value.data(), &size);
  return value.data();
}

/// Before 2.6.1 librdkafka sends its SCRAM nonce twice, which Kafka 4 takes for a wrong password.
bool has_scram_fault(rd_kafka_t* client) {
  constexpr int mended = 0x020601ff;
  return rd_kafka_version() < mended && setting_of(client, "sasl.mechanisms").starts_with("SCRAM");
}

void on_client_error(rd_kafka_t* client, int code, const char* reason, void* listeners) {
  std::string message = reason;
  if (code == RD_KAFKA_RESP_ERR__AUTHENTICATION && has_scram_fault(client)) {
    message += fmt::format(
        ". The password may be right: Kafka 4 refuses SCRAM from librdkafka before 2.6.1, and this "
        "is {}. Use a newer librdkafka, or another sasl.mechanism",
        rd_kafka_version_str());
  }
  static_cast<KafkaClient::Listeners*>(listeners)->health.fail(message);
}

void on_rebalance(rd_kafka_t* client, rd_kafka_resp_err_t change,
                  rd_kafka_topic_partition_list_t* partitions, void* listeners) {
  const auto& rebalance = *static_cast<KafkaClient::Listeners*>(listeners)->rebalance;
  rebalance(client, change == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS, partitions);
}

void on_client_log(const rd_kafka_t* /*client*/, int /*level*/, const char* facility,
                   const char* text) {
  // A failed connection is also an error event.
  if (std::string_view(facility) != "FAIL") announce(Severity::info, "librdkafka: {}", text);
}

void on_delivery(rd_kafka_t* /*client*/, const rd_kafka_message_t* message, void* /*listeners*/) {
  // One that failed has also failed its transaction.
  auto* const first_offset = static_cast<std::optional<std::int64_t>*>(message->_private);
  if (first_offset != nullptr && !*first_offset) *first_offset = message->offset;
}

void require_done(const KafkaError& error) {
  if (error) throw Failure("Kafka: {}", rd_kafka_error_string(error.get()));
}

}  // namespace

Partitions partition_at(const std::string& topic, std::int32_t partition, std::int64_t offset) {
  Partitions list(rd_kafka_topic_partition_list_new(1));
  rd_kafka_topic_partition_list_add(list.get(), topic.c_str(), partition)->offset = offset;
  return list;
}

KafkaConfig::KafkaConfig(const KafkaOptions& options) {
  // A message never repeats a line, which may hold a password.
  const auto add = [&](std::string_view line, std::string_view where) {
    const std::size_t equals = line.find('=');
    if (equals == line.npos) throw UsageError("{} must be KEY=VALUE", where);
    const std::string key = without_blanks(line.substr(0, equals));
    if (std::ranges::count(own_settings, key.substr(key.starts_with("topic.") ? 6 : 0)) > 0) {
      throw UsageError("{} cannot set {}: exactly-once learning depends on it", where, key);
    }
    settings[key] = without_blanks(line.substr(equals + 1));
  };
  if (!options.config_file.empty()) {
    std::istringstream lines(read_text_file(options.config_file));
    std::string line;
    for (int number = 1; std::getline(lines, line); ++number) {
      line = without_blanks(line);
      if (line.empty() || line.starts_with('#')) continue;
      add(line, fmt::format("{} line {}", options.config_file, number));
    }
  }
  for (const std::string& setting : options.settings) add(setting, "--kafka-option");
  if (!options.brokers.empty()) settings["bootstrap.servers"] = options.brokers;
  if (!settings.contains("bootstrap.servers")) throw UsageError("Kafka needs --kafka-brokers");
  make_conf(settings);
}

void Health::fail(std::string_view error) {
  const std::scoped_lock lock(mutex_);
  ++errors_;
  if (error != error_) diagnostics_("Kafka {}: {}", name_, error);
  error_ = error;
}

void Health::recover() {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(error_, {}).empty())
    announce(Severity::info, "Kafka {}: it works again", name_);
}

bool Health::failing() const {
  const std::scoped_lock lock(mutex_);
  return !error_.empty();
}

Json Health::report() const {
  const std::scoped_lock lock(mutex_);
  Json json = {{"failing", !error_.empty()}, {"errors", errors_}};
  if (!error_.empty()) json["error"] = error_;
  return json;
}

KafkaClient::KafkaClient(rd_kafka_type_t type, const KafkaSettings& settings, Listeners listeners)
    : listeners_(std::make_unique<Listeners>(listeners)) {
  Conf conf = make_conf(settings);
  rd_kafka_conf_set_opaque(conf.get(), listeners_.get());
  if (listeners.rebalance != nullptr) rd_kafka_conf_set_rebalance_cb(conf.get(), on_rebalance);
  rd_kafka_conf_set_error_cb(conf.get(), on_client_error);
  rd_kafka_conf_set_log_cb(conf.get(), on_client_log);
  if (type == RD_KAFKA_PRODUCER) rd_kafka_conf_set_dr_msg_cb(conf.get(), on_delivery);
  ErrorText error{};
  handle_.reset(rd_kafka_new(type, conf.get(), error.data(), error.size()));
  if (!handle_) throw UsageError("Kafka: {}", error.data());
  std::ignore = conf.release();  // The client has it, but only on success.
  if (type == RD_KAFKA_CONSUMER) rd_kafka_poll_set_consumer(get());
}

KafkaClient KafkaClient::consumer(const KafkaConfig& config, Health& health,
                                  const char* offset_reset, KafkaSettings tuning) {
  // It joins no group, so this only bounds how long a commit holds up its end without brokers.
  tuning.emplace("session.timeout.ms", "2000");
  return {RD_KAFKA_CONSUMER, consumer_settings(config, offset_reset, std::move(tuning)), {health}};
}

KafkaClient KafkaClient::member(const KafkaConfig& config, Health& health, const std::string& group,
                                const Rebalance& rebalance) {
  // Any other strategy takes every partition from every member whenever one comes or goes.
  constexpr const char* strategy = "partition.assignment.strategy";
  if (config.settings.contains(strategy))
    throw UsageError("{} cannot be set: workers keep their partitions by cooperative-sticky",
                     strategy);
  const KafkaSettings tuning = {{"group.id", group},
                                {strategy, "cooperative-sticky"},
                                {"enable.auto.offset.store", "false"},
                                {"queued.max.messages.kbytes", "8192"},
                                {"queued.min.messages", "50000"},
                                {"session.timeout.ms", "10000"},
                                {"heartbeat.interval.ms", "1000"}};
  return {RD_KAFKA_CONSUMER, consumer_settings(config, "earliest", tuning), {health, &rebalance}};
}

KafkaClient KafkaClient::producer(const KafkaConfig& config, Health& health, const std::string& id,
                                  KafkaSettings tuning) {
  tuning.insert({{"queue.buffering.max.kbytes", "262144"}, {"transactional.id", id}});
  return {RD_KAFKA_PRODUCER, with_defaults(config, tuning), {health}};
}

std::string KafkaClient::setting(const char* name) const {
  return setting_of(get(), name);
}

KafkaClient::TopicFacts KafkaClient::describe(const std::string& topic) const {
  const Owned<rd_kafka_topic_t, rd_kafka_topic_destroy> handle(
      rd_kafka_topic_new(get(), topic.c_str(), nullptr));
  if (!handle) throw Failure("{} is no name for a topic", topic);
  const rd_kafka_metadata_t* answer = nullptr;
  const auto error = rd_kafka_metadata(get(), 0, handle.get(), &answer, query_milliseconds);
  const Owned<const rd_kafka_metadata_t, rd_kafka_metadata_destroy> metadata(answer);
  if (error != RD_KAFKA_RESP_ERR_NO_ERROR) return {error};

  const rd_kafka_metadata_topic_t& found = metadata->topics[0];
  TopicFacts facts{found.err, std::vector<bool>(found.partition_cnt)};
  for (const auto& partition : std::span(found.partitions, found.partition_cnt)) {
    facts.has_leader.at(partition.id) = partition.leader >= 0;
  }
  return facts;
}

std::optional<KafkaClient::Range> KafkaClient::range_of(const std::string& topic,
                                                        std::int32_t partition) const {
  Range range{};
  const auto error = rd_kafka_query_watermark_offsets(get(), topic.c_str(), partition, &range.low,
                                                      &range.high, query_milliseconds);
  return error == RD_KAFKA_RESP_ERR_NO_ERROR ? std::optional(range) : std::nullopt;
}

bool KafkaClient::find_offsets(const Partitions& list) const {
  const auto answered = [](const auto& entry) { return entry.err == RD_KAFKA_RESP_ERR_NO_ERROR; };
  const auto error = rd_kafka_offsets_for_times(get(), list.get(), query_milliseconds);
  return error == RD_KAFKA_RESP_ERR_NO_ERROR &&
         std::ranges::all_of(std::span(list->elems, list->cnt), answered);
}

KafkaQueue KafkaClient::administer(
    const std::function<void(rd_kafka_AdminOptions_t*, rd_kafka_queue_t*)>& ask) const {
  constexpr int milliseconds = 5000;
  KafkaQueue queue(rd_kafka_queue_new(get()));
  const Owned<rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy> options(
      rd_kafka_AdminOptions_new(get(), RD_KAFKA_ADMIN_OP_ANY));
  rd_kafka_AdminOptions_set_request_timeout(options.get(), milliseconds, nullptr, 0);
  ask(options.get(), queue.get());
  return queue;
}

std::optional<std::string> KafkaClient::topic_setting(const std::string& topic,
                                                      std::string_view name) const {
  const Owned<rd_kafka_ConfigResource_t, rd_kafka_ConfigResource_destroy> resource(
      rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic.c_str()));
  const KafkaQueue answers = administer([&](auto* options, auto* queue) {
    rd_kafka_ConfigResource_t* list = resource.get();
    rd_kafka_DescribeConfigs(get(), &list, 1, options, queue);
  });
  const KafkaEvent event(rd_kafka_queue_poll(answers.get(), -1));
  if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) return std::nullopt;
  std::size_t count = 0;
  const rd_kafka_ConfigResource_t* found = *rd_kafka_DescribeConfigs_result_resources(
      rd_kafka_event_DescribeConfigs_result(event.get()), &count);
  const rd_kafka_ConfigEntry_t** entries = rd_kafka_ConfigResource_configs(found, &count);
  for (const rd_kafka_ConfigEntry_t* entry : std::span(entries, count)) {
    const char* const value = rd_kafka_ConfigEntry_value(entry);
    if (rd_kafka_ConfigEntry_name(entry) == name && value != nullptr) return value;
  }
  return std::nullopt;
}

void KafkaClient::create_topic(const std::string& topic, int partitions,
                               const KafkaSettings& settings) const {
  constexpr int broker_default = -1;
  const Owned<rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy> wanted(
      rd_kafka_NewTopic_new(topic.c_str(), partitions, broker_default, nullptr, 0));
  for (const auto& [key, value] : settings)
    rd_kafka_NewTopic_set_config(wanted.get(), key.c_str(), value.c_str());
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(500))) {
    const KafkaQueue answers = administer([&](auto* options, auto* queue) {
      rd_kafka_NewTopic_t* topics = wanted.get();
      rd_kafka_CreateTopics(get(), &topics, 1, options, queue);
    });
    const KafkaEvent event(rd_kafka_queue_poll(answers.get(), -1));
    rd_kafka_poll(get(), 0);
    if (rd_kafka_event_error(event.get()) != RD_KAFKA_RESP_ERR_NO_ERROR) {
      listeners_->health.fail(
          fmt::format("waiting for a broker: {}", rd_kafka_event_error_string(event.get())));
      continue;
    }
    std::size_t count = 0;
    const rd_kafka_topic_result_t* result = *rd_kafka_CreateTopics_result_topics(
        rd_kafka_event_CreateTopics_result(event.get()), &count);
    const auto error = rd_kafka_topic_result_error(result);
    if (error == RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION)
      throw UsageError("{} is no name for a topic", topic);
    if (error == RD_KAFKA_RESP_ERR_NO_ERROR)
      return announce(Severity::info, "created the topic {}", topic);
    // A client that has no right to create topics is refused even if this one exists.
    if (error == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
        describe(topic).error == RD_KAFKA_RESP_ERR_NO_ERROR) {
      return;
    }
    const char* const reason = rd_kafka_topic_result_error_string(result);
    listeners_->health.fail(fmt::format("cannot create the topic {} yet: {}", topic,
                                        reason != nullptr ? reason : rd_kafka_err2str(error)));
  }
}

void KafkaClient::assign(const std::string& topic, std::int32_t partition,
                         std::int64_t offset) const {
  const Partitions list = partition_at(topic, partition, offset);
  require_done(KafkaError(rd_kafka_incremental_assign(get(), list.get())));
}

void KafkaClient::unassign(const std::string& topic, std::int32_t partition) const {
  const Partitions list = partition_at(topic, partition, RD_KAFKA_OFFSET_INVALID);
  require_done(KafkaError(rd_kafka_incremental_unassign(get(), list.get())));
}

KafkaMessage KafkaClient::poll(int milliseconds) const {
  KafkaMessage message(rd_kafka_consumer_poll(get(), milliseconds));
  if (message && message->err == RD_KAFKA_RESP_ERR__FATAL) {
    throw Failure("Kafka: {}", rd_kafka_message_errstr(message.get()));
  }
  return message;
}

std::int64_t KafkaClient::known_end(const std::string& topic, std::int32_t partition) const {
  std::int64_t low = RD_KAFKA_OFFSET_INVALID;
  std::int64_t high = RD_KAFKA_OFFSET_INVALID;
  rd_kafka_get_watermark_offsets(get(), topic.c_str(), partition, &low, &high);
  return high;
}

}  // namespace clickodds
