#include "server/commands/serve_flags.hpp"

#include "server/commands/config.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/model_flags.hpp"

namespace clickodds {

namespace {

void add_network_flags(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->group("Network");
  command.add_option("--events", options.events, "Where to take events; port 0 picks a free one")
      ->type_name("HOST:PORT");
  command.add_option("--http", options.http, "Where to answer queries")->type_name("HOST:PORT");
  command
      .add_option("--http-threads", options.http_threads, "0 is half of the processors, up to 8")
      ->check(between(0, 256));
  command
      .add_option("--threads", options.engine.threads,
                  "Threads that read and decode events; 0 is half of the processors, up to 8")
      ->check(between(0, 256));
  command.add_option("--max-connections", options.ports.max_connections, "For each port")
      ->check(between(1, 1e6));
  // The least is what a chunked body of the largest size can grow to, so any one request fits.
  add_size(command, "--request-memory", options.request_memory,
           "For HTTP requests that are arriving and replies that are unread")
      ->check(between(64 << 20, 1e18));
  add_duration(command, "--idle-timeout", options.ports.idle_timeout,
               "Close a connection that is silent for so long; 0 is never");
  add_duration(command, "--io-timeout", options.ports.io_timeout,
               "The time for a request to arrive, or for a client to read some of a reply");
}

void add_state_flags(CLI::App& command, EngineOptions& options) {
  command.option_defaults()->group("State");
  command
      .add_option("--data-dir", options.data_dir,
                  "Where the journal and the checkpoints are kept; none keeps nothing")
      ->type_name("DIR|none");
  add_duration(command, "--checkpoint-interval", options.checkpoints.interval,
               "Take a checkpoint so often; 0 is never");
  add_size(command, "--checkpoint-log-size", options.checkpoints.log_bytes,
           "Also after so much journal, which bounds the time to recover");
  command
      .add_option("--keep-checkpoints", options.checkpoints.keep, "How many to keep for rollback")
      ->check(between(2, 10'000));
  command.add_option("--ready-after", options.ready_after, "The clicks that make a model warm")
      ->check(between(0, max_multiplier));
  add_size(command, "--join-memory", options.join_memory,
           "Beyond this, impressions wait for their clicks on disk");
}

}  // namespace

void add_access_flags(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->group("Access");
  command
      .add_option("--token-file", options.token_file,
                  "Lines of a role (send, query or admin) and a token. Or set "
                  "CLICKODDS_SEND_TOKEN, CLICKODDS_QUERY_TOKEN and CLICKODDS_ADMIN_TOKEN")
      ->type_name("FILE");
  command.add_option("--tls-cert", options.ports.tls_certificate, "A PEM chain, for every port")
      ->type_name("FILE");
  command.add_option("--tls-key", options.ports.tls_key, "Its PEM key")->type_name("FILE");
  command.add_flag("--allow-unauthenticated", options.allow_unauthenticated,
                   "Listen beyond loopback without tokens");
  as_list(command.add_option("--allow-host", options.allowed_hosts,
                             "Names by which HTTP clients and proxies reach this daemon"),
          "NAME,...");
}

void add_kafka_client_flags(CLI::App& command, KafkaOptions& options) {
  command.option_defaults()->group("Kafka");
  command.add_option("--kafka-brokers", options.brokers, "The brokers to start from")
      ->type_name("HOST:PORT,...");
  command.add_option("--kafka-option", options.settings, "A setting for librdkafka")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->default_str("");
  command.add_option("--kafka-config", options.config_file, "A file of them, as for passwords")
      ->type_name("FILE");
}

void add_serve_flags(CLI::App& command, ServeOptions& options) {
  add_config_flag(command);
  add_network_flags(command, options);
  add_access_flags(command, options);
  add_state_flags(command, options.engine);
  add_model_flags(command, options.engine.model);
}

void fill_in_serve_flags(CLI::App& command, ServeOptions& options, Traffic traffic) {
  const CLI::Option& flag = *command.get_option("--data-dir");
  const bool on_command_line = !flag.empty();
  options.engine.named = fill_in_flags(command);
  options.read_model_options = model_options_in;
  std::string& directory = options.engine.data_dir;
  if (!flag.empty() && directory.empty())
    throw UsageError("--data-dir is empty: name a directory, or say none to keep nothing");

  // A variable or a file, such as the image's, names the directory of the machine's real learner.
  const bool is_real_learner = traffic == Traffic::real && !options.replica();
  const bool in_kafka = !options.kafka.events_topic.empty() && !options.kafka.model_topic.empty();
  if (directory == "none" || (!is_real_learner && !on_command_line)) {
    directory.clear();
  } else if (flag.empty() && !in_kafka) {
    directory = default_data_dir;
  }
}

}  // namespace clickodds
