#include <algorithm>
#include <memory>
#include <thread>

#include "core/aggregates/table_builder.hpp"
#include "server/cli/commands.hpp"
#include "server/cli/input_flags.hpp"
#include "server/cli/model_flags.hpp"
#include "server/commands/aggregate.hpp"
#include "server/commands/fit.hpp"

namespace clickodds {
namespace {

void add_table_list(CLI::App& command, const std::string& flag, std::vector<std::string>& list,
                    const std::string& type, const std::string& help) {
  command.add_option(flag, list, help)
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name(type)
      ->default_str("");
}

/// What `aggregate` and `fit` both have.
void add_table_flags(CLI::App& command, auto& options) {
  command
      .add_option("--min-count", options.rare.min_count,
                  "Merge values that are in fewer rows into (rare)")
      ->check(between(0, 1e15));
  command
      .add_option("--max-values", options.rare.max_values,
                  "Merge all but this many of each field's values, the most frequent")
      ->check(between(1, 1e9));
  add_size(command, "--memory", options.memory, "Fail rather than need more memory than this");
  command.add_flag("--json", options.json, "Print a summary as one JSON object");
}

void add_aggregate_command(CLI::App& app) {
  const auto options = std::make_shared<AggregateOptions>();
  CLI::App& command = *app.add_subcommand("aggregate", "Count logs into tables, for fit");
  command.footer(
      "Example:\n  clickodds aggregate day.csv.gz --bucket price --min-count 20 --out tables.csv");
  command.callback([options] { run_aggregate(*options); });

  command.add_option("-o,--out", options->out, "The tables, as CSV")->required()->type_name("FILE");
  FeatureOptions& features = options->features;
  add_table_list(command, "--pairs,--cross", features.cross, "A:B,...",
                 "Count only these pairs of fields (default: all)");
  add_table_list(command, "--bucket", features.bucket, "FIELD,...",
                 "Put these numbers in log-scale buckets");
  add_table_list(command, "--ignore", features.ignore, "FIELD,...", "Drop these fields");
  command
      .add_option("--folds", options->folds,
                  "Split the rows at random; with 2 or more, fit can choose its penalties")
      ->check(between(1, max_table_folds));
  command
      .add_option("--noise-sigma", options->noise_sigma,
                  "Add Gaussian noise of this standard deviation to every number")
      ->check(between(0, 1e9));
  command.add_option("--seed", options->seed,
                     "Decides the folds and the noise. Whoever knows it can subtract the noise");
  add_table_flags(command, *options);
  add_input_flags(command, options->input);
}

void add_fit_command(CLI::App& app) {
  const auto options = std::make_shared<FitCommandOptions>();
  CLI::App& command = *app.add_subcommand("fit", "Learn a model from count tables alone");
  command.footer("Example:\n  clickodds fit tables.csv --out day.model");
  command.callback([options] { run_fit(*options); });

  command.add_option("tables", options->tables, "Files, plain, gzip or zstd, or folders of them")
      ->required()
      ->type_name("TABLES")
      ->default_str("");
  command.add_option("-o,--out", options->out, "The model")->required()->type_name("FILE");
  FitOptions& fit = options->fit;
  command
      .add_option("--noise-sigma", fit.noise_sigma,
                  "The standard deviation of the noise on each number in the tables")
      ->check(between(0, 1e9));
  command
      .add_option("--l2-single", fit.l2_single,
                  "The penalty on single values (default: chosen from the folds, or 3)")
      ->check(between(1e-6, 1e12));
  command
      .add_option("--l2-pair", fit.l2_pair,
                  "The penalty on pairs (default: chosen from the folds, or 200)")
      ->check(between(1e-6, 1e12));
  command
      .add_option("--chains", fit.chains,
                  "More are slower and more exact (default: 4096 to 40960, by size)")
      ->check(between(1, 1e8));
  command.add_option("--iterations", fit.iterations, "(default: 200, or 80 for large tables)")
      ->check(between(1, 1e7));
  command.add_option("--step", fit.step, "Scales the step size; lower it if the fit diverges")
      ->check(between(1e-6, 1e3));
  fit.threads = std::max(std::thread::hardware_concurrency(), 1U);
  command.add_option("--threads", fit.threads, "They do not change the result")
      ->check(between(1, 1024));
  command.add_option("--seed", fit.seed, "The same seed and tables give the same model");
  command.add_option("--bits", options->features.bits,
                     "The model has 2^bits slots (default: 22 or 23, by size)");
  add_table_list(command, "--ignore", options->features.ignore, "FIELD,...",
                 "Leave out these fields' tables, and have the model drop the fields");
  add_table_flags(command, *options);
}

}  // namespace

void add_table_commands(CLI::App& app) {
  add_aggregate_command(app);
  add_fit_command(app);
}

}  // namespace clickodds
