#include "server/app/join_service.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/config.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/serve_flags.hpp"

namespace clickodds {
namespace {

struct JoinCommandOptions {
  JoinSettings join;
  // Several workers, and a daemon, may share a machine.
  ServeOptions serving{.http = "127.0.0.1:0"};
};

}  // namespace

void add_join_command(CLI::App& app) {
  const auto options = std::make_shared<JoinCommandOptions>();
  CLI::App& command = *app.add_subcommand(
      "join", "Label and thin a Kafka topic's impressions, as one of any number of workers");
  command.footer(
      "Example:\n  clickodds join --kafka-brokers kafka:9092 --from raw --to labelled "
      "--join-window 10m -r 100");
  add_config_flag(command);
  JoinSettings& join = options->join;
  command.option_defaults()->group("Joining");
  command.add_option("--from", join.from, "Impressions and outcomes, keyed by the impression's id")
      ->type_name("TOPIC");
  command.add_option("--to", join.to, "Where the labelled events go")->type_name("TOPIC");
  add_duration(command, "--join-window", join.window,
               "How long an impression waits for its outcome, such as 10m")
      ->default_str("");
  command
      .add_option("--outcome", join.outcome, "What makes a positive. Other outcomes pass through")
      ->type_name("NAME");
  command.add_option("-r,--r", join.sampling.r, "Keep 1 in R negatives")->type_name("R");
  command.add_option("--seed", join.sampling.seed,
                     "With the ids, decides which negatives are kept");
  add_size(command, "--join-memory", join.memory, "Beyond this, impressions wait under TMPDIR");
  add_kafka_client_flags(command, options->serving.kafka);
  command.option_defaults()->group("Network");
  command
      .add_option("--http", options->serving.http,
                  "Where to answer probes and give metrics; port 0 picks a free one")
      ->type_name("HOST:PORT");
  add_access_flags(command, options->serving);
  command.callback([&command, options] {
    fill_in_flags(command);
    run_join_service(options->join, options->serving);
  });
}

}  // namespace clickodds
