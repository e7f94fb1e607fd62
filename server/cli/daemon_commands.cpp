#include <memory>

#include "server/cli/commands.hpp"
#include "server/cli/config.hpp"
#include "server/cli/model_flags.hpp"
#include "server/commands/demo.hpp"
#include "server/commands/generate.hpp"

namespace clickodds {
namespace {

CLI::Option* add_duration(CLI::App& command, const std::string& flag, double& seconds,
                          const std::string& help) {
  return command.add_option(flag, seconds, help)->transform(as_seconds())->type_name("DURATION");
}

void add_network_flags(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->group("Network");
  command.add_option("--events", options.events, "Where to take events; port 0 picks a free one")
      ->type_name("HOST:PORT");
  command.add_option("--http", options.http, "Where to answer queries")->type_name("HOST:PORT");
  command
      .add_option("--http-threads", options.http_threads, "0 is half of the processors, up to 8")
      ->check(between(0, 256));
  command.add_option("--max-connections", options.ports.max_connections, "For each port")
      ->check(between(1, 1e6));
  add_duration(command, "--idle-timeout", options.ports.idle_timeout,
               "Close a connection that is silent for so long; 0 is never");
  add_duration(command, "--io-timeout", options.ports.io_timeout,
               "The time for a request to arrive, or for a client to read some of a reply");

  command.option_defaults()->group("Access");
  command
      .add_option("--token-file", options.token_file,
                  "Lines of a role (send, query or admin) and a token. Or set "
                  "CLICKODDS_SEND_TOKEN, CLICKODDS_QUERY_TOKEN and CLICKODDS_ADMIN_TOKEN")
      ->type_name("FILE");
  command.add_option("--tls-cert", options.ports.tls_certificate, "A PEM chain, for both ports")
      ->type_name("FILE");
  command.add_option("--tls-key", options.ports.tls_key, "Its PEM key")->type_name("FILE");
  command.add_flag("--allow-unauthenticated", options.allow_unauthenticated,
                   "Listen beyond loopback without tokens");
  as_list(command.add_option("--allow-host", options.allowed_hosts,
                             "Names by which HTTP clients and proxies reach this daemon"),
          "NAME,...");
}

void add_state_flags(CLI::App& command, TrainerOptions& options) {
  command.option_defaults()->group("State");
  command.add_option("--data-dir", options.data_dir, "Where the log and the checkpoints are kept")
      ->type_name("DIR");
  add_duration(command, "--checkpoint-interval", options.checkpoints.interval,
               "Take a checkpoint so often; 0 is never");
  add_size(command, "--checkpoint-log-size", options.checkpoints.log_bytes,
           "Also after so much log, which bounds the time to recover");
  command
      .add_option("--keep-checkpoints", options.checkpoints.keep, "How many to keep for rollback")
      ->check(between(2, 10'000));
  command.add_option("--ready-after", options.ready_after, "The clicks that make a model warm")
      ->check(between(0, max_multiplier));
  add_size(command, "--join-memory", options.join_memory,
           "Beyond this, impressions wait for their clicks on disk");
}

void add_serve_flags(CLI::App& command, ServeOptions& options) {
  add_config_flag(command);
  add_network_flags(command, options);
  add_state_flags(command, options.trainer);
  add_model_flags(command, options.trainer.model);
}

void add_kafka_flags(CLI::App& command, KafkaOptions& options) {
  command.option_defaults()->group("Kafka");
  command.add_option("--kafka-brokers", options.brokers, "The brokers to start from")
      ->type_name("HOST:PORT,...");
  command.add_option("--kafka-topic", options.events_topic, "Learn from this topic's events")
      ->type_name("TOPIC");
  command
      .add_option("--kafka-model-topic", options.model_topic,
                  "Publish the model here, for replicas and for the next learner")
      ->type_name("TOPIC");
  command.add_flag("--replica", options.replica, "Learn nothing, and serve that topic's model");
  command.add_option("--kafka-option", options.settings, "A setting for librdkafka")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->default_str("");
  command.add_option("--kafka-config", options.config_file, "A file of them, as for passwords")
      ->type_name("FILE");
  add_duration(command, "--publish-interval", options.publish_interval, "Between deltas")
      ->check(between(0.01, 3600));
  add_duration(command, "--snapshot-interval", options.snapshot_interval,
               "The longest time between snapshots");
}

/// Silently ignoring them would leave the user to believe that they hold.
void refuse_learner_flags(const CLI::App& command) {
  const std::set<std::string> shared_groups = {"Options", "OPTIONS", "Network", "Access", "Kafka"};
  for (const CLI::Option* option : command.get_options()) {
    if (option->empty() || shared_groups.contains(option->get_group())) continue;
    throw UsageError("{} is for the learner: a replica gets all from the model topic",
                     option->get_name());
  }
}

void add_ctr_flag(CLI::App& command, TrafficSettings& traffic) {
  command.add_option("--ctr", traffic.ctr, "The share of events that are clicks")
      ->check(between(1e-6, 0.999));
}

void add_serve(CLI::App& app) {
  const auto options = std::make_shared<ServeOptions>();
  CLI::App& command = *app.add_subcommand("serve", "Learn from events and answer queries");
  command.footer("Example:\n  clickodds serve -r 10 --cross site:ad --data-dir /var/lib/clickodds");
  add_serve_flags(command, *options);
  add_kafka_flags(command, options->kafka);
  command.callback([&command, options] {
    fill_in_flags(command);
    if (options->kafka.replica) refuse_learner_flags(command);
    Daemon(*options).run();
  });
}

void add_demo(CLI::App& app) {
  const auto options = std::make_shared<DemoOptions>();
  CLI::App& command = *app.add_subcommand("demo", "Serve, fed with generated traffic");
  command.footer("Example:\n  clickodds demo --ctr 0.005 -r 50");
  add_ctr_flag(command, options->traffic);
  command.add_option("--rate", options->events_per_second, "Events a second")
      ->check(between(1, 1e6));
  add_serve_flags(command, options->serve);
  command.get_option("--r")->default_str("10");
  command.callback([&command, options] {
    fill_in_flags(command);
    run_demo(*options);
  });
}

void add_generate(CLI::App& app) {
  const auto options = std::make_shared<GenerateOptions>();
  TrafficSettings& traffic = options->traffic;
  CLI::App& command =
      *app.add_subcommand("generate", "Write ad-like traffic whose true probabilities are known");
  command.footer(
      "Example:\n  clickodds generate --count 1000000 --ctr 0.005 --format csv -o ads.csv");
  command.add_option("-n,--count", options->count, "How many events to write")
      ->check(between(0, 1e18));
  add_choice<GenerateOptions::Format>(command, "--format", options->format,
                                      GenerateOptions::format_names, "How to write them");
  add_ctr_flag(command, traffic);
  add_choice<Shape>(command, "--shape", traffic.shape, shape_names,
                    "9 readable fields, or 39 like Criteo's");
  command.add_option("--fields", traffic.fields, "Cut or repeat the shape to so many fields")
      ->check(between(1, 10'000))
      ->default_str("");
  command.add_option("--seed", traffic.seed, "Decides the events");
  command.add_option("--world", traffic.world, "Decides the true weights");
  add_upstream_r_flag(command, traffic.upstream_r);
  command.get_option("--upstream-r")
      ->description("Write only 1 in so many non-clicks. JSON and CSV say so on each event");
  command.add_option("-o,--out", options->out, "Where to write; - is standard output")
      ->type_name("FILE");
  command.add_option("--truth", options->truth, "Also write each event's true probability here")
      ->type_name("FILE");
  command.callback([options] { run_generate(*options); });
}

}  // namespace

void add_daemon_commands(CLI::App& app) {
  add_serve(app);
  add_demo(app);
  add_generate(app);
}

}  // namespace clickodds
