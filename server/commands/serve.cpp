#include <set>

#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/serve_flags.hpp"

namespace clickodds {

namespace {

void add_kafka_flags(CLI::App& command, KafkaOptions& options) {
  add_kafka_client_flags(command, options);
  command.add_option("--kafka-topic", options.events_topic, "Learn from this topic's events")
      ->type_name("TOPIC");
  command
      .add_option("--kafka-model-topic", options.model_topic,
                  "Publish the model here, for replicas and for the next learner")
      ->type_name("TOPIC");
  command.add_flag("--replica", options.replica, "Learn nothing, and serve that topic's model");
  add_duration(command, "--publish-interval", options.publish_interval, "Between deltas")
      ->check(between(0.01, 3600));
  add_duration(command, "--snapshot-interval", options.snapshot_interval,
               "The longest time between snapshots");
}

void add_follow_flags(CLI::App& command, FollowOptions& options) {
  command.option_defaults()->group("Following");
  command
      .add_option(
          "--follow", options.url,
          "Learn nothing, and serve this learner's model. CLICKODDS_FOLLOW_TOKEN is sent to it")
      ->type_name("URL");
  command
      .add_option("--follow-ca", options.ca_file, "Trust these authorities, and not the system's")
      ->check(CLI::ExistingFile.description(""))
      ->type_name("FILE");
}

/// Silently ignoring them would leave the user to believe that they hold.
void refuse_learner_flags(const CLI::App& command, const ServeOptions& options) {
  if (!options.engine.named.empty())
    throw UsageError("[models.NAME] is for the learner: a replica gets all from there");
  const std::set<std::string> shared_groups = {"Options", "OPTIONS",   "Network",
                                               "Access",  "Following", "Kafka"};
  for (const CLI::Option* option : command.get_options()) {
    if (option->empty() || shared_groups.contains(option->get_group())) continue;
    if (option->get_name() == "--data-dir" && options.engine.data_dir.empty()) continue;
    throw UsageError("{} is for the learner: a replica gets all from there", option->get_name());
  }
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto options = std::make_shared<ServeOptions>();
  CLI::App& command = *app.add_subcommand("serve", "Learn from events and answer queries");
  command.footer("Example:\n  clickodds serve -r 10 --cross site:ad --data-dir /var/lib/clickodds");
  add_serve_flags(command, *options);
  command.get_option("--data-dir")->default_str(default_data_dir);
  add_follow_flags(command, options->follow);
  add_kafka_flags(command, options->kafka);
  command.callback([&command, options] {
    fill_in_serve_flags(command, *options, Traffic::real);
    if (options->replica()) refuse_learner_flags(command, *options);
    Daemon(*options).run();
  });
}

}  // namespace clickodds
