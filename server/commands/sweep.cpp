#include <algorithm>
#include <cstdint>
#include <ctime>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/learning/learner.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/log_batches.hpp"
#include "server/commands/model_flags.hpp"
#include "server/engine/model_options.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/example_file.hpp"
#include "server/reports/sweep.hpp"

namespace clickodds {
namespace {

struct SweepOptions {
  InputOptions input;
  ModelOptions model;
  std::vector<double> rates;  ///< Empty: chosen by how rare the clicks are.
  std::uint32_t seeds = 3;
  double max_loss = 1;  ///< The percentage by which normalized entropy may pass that of r = 1.
  bool json = false;
};

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

struct HashedLog {
  ExampleFile file;
  std::uint64_t events = 0;
  std::uint64_t clicks = 0;
};

void hash_logs(const SweepOptions& options, HashedLog& log) {
  const State state = open_state(options.model);
  LogReader reader(options.input, ExpectedFields::of(state.model.features()));
  const auto keep = [&](const Batch& batch) {
    log.file.append(batch.examples);
    log.events += batch.examples.examples.size();
    log.clicks += std::ranges::count_if(batch.examples.examples, &Example::label);
  };
  read_batches(reader, state, keep, require_label);
}

/// 1, 2, 5, 10, ..., until clicks would outnumber the kept non-clicks.
std::set<double> usual_rates(const HashedLog& log) {
  const double balance = static_cast<double>(log.events) / std::max<double>(log.clicks, 1) - 1;
  std::set<double> rates = {1, 2, 5};
  for (std::uint64_t decade = 10; decade <= 1000; decade *= 10) {
    for (const double step : {1, 2, 5}) {
      if (step * decade <= balance) rates.insert(step * decade);
    }
  }
  return rates;
}

/// Learns the log at one r, and scores each event of its second half before learning it. Dropped
/// events are scored too, so that every trial is judged on the same ones.
SweepTrial run_trial(HashedLog& log, const ModelOptions& options, double r, std::uint64_t seed) {
  State state = open_state(options);
  state.sampler.configure({.r = r, .seed = seed});
  // Pages are zeroed when first written, which is no part of the time that r saves.
  constexpr std::size_t slots_per_page = 4096 / sizeof(Slot);
  for (std::size_t i = 0; i < state.model.slots().size(); i += slots_per_page) {
    state.model.put_slot(i, Slot{});
  }

  Sampler sampler = state.sampler;
  Learner learner(state);
  Quality quality;
  Batch batch;
  double seconds = 0;
  std::uint64_t seen = 0;
  const std::uint64_t batch_events = std::clamp<std::uint64_t>(log.events / 1000, 1, 4096);
  log.file.for_each([&](ExampleView view) {
    Example& example = view.example;
    if (seen++ >= log.events / 2) {
      const double z = state.model.score(view.features).z;
      const double share = example.label() ? 1 : example.upstream_r;
      quality.add(z, sigmoid(z), example.label(), example.weight * share);
    }
    example.r = static_cast<float>(r);
    if (sampler.keep(example.label(), r)) batch.examples.add(view);
    if (seen % batch_events != 0 && seen != log.events) return;
    const double start = cpu_seconds();
    learner.apply(batch);
    seconds += cpu_seconds() - start;
    batch.clear();
  });
  const QualitySummary summary = quality.summary();
  return {static_cast<double>(state.counts.learned), summary.normalized_entropy,
          summary.calibration, seconds};
}

/// Hashes the logs once into a temporary file, and learns from that for each r and seed in turn.
void run_sweep(SweepOptions options) {
  for (const double r : options.rates) SamplingSettings{.r = r}.validate();
  apply_format_defaults(options.input.log.format, options.model.features);
  options.model.guard = false;  // Trials must differ only in r.

  HashedLog log;
  const double start = cpu_seconds();
  hash_logs(options, log);
  SweepReport report{log.events, log.clicks, cpu_seconds() - start, options.max_loss};

  std::set<double> rates(options.rates.begin(), options.rates.end());
  if (rates.empty()) rates = usual_rates(log);
  rates.insert(1);
  ProgressLine progress;
  for (const double r : rates) {
    SweepRow& row = report.rows.emplace_back(SweepRow{r});
    for (std::uint32_t seed = 0; seed < (r == 1 ? 1 : options.seeds); ++seed) {
      if (progress.due()) {
        progress.show(fmt::format("learning at r = {} ({} of {}), seed {}", r, report.rows.size(),
                                  rates.size(), seed));
      }
      row.trials.push_back(run_trial(log, options.model, r, seed));
    }
    if (std::isnan(row.trials[0].normalized_entropy)) {
      throw Failure("the second half of the input must have both clicks and non-clicks");
    }
  }
  progress.clear();
  fmt::print("{}", options.json ? sweep_json(report) : sweep_text(report));
}

}  // namespace

void add_sweep_command(CLI::App& app) {
  const auto [command, options] = add_command<SweepOptions>(
      app, "sweep", "Show what each r costs in quality and saves in time, and recommend one",
      "monday.csv.gz --bucket price -r 10,30,100 --max-loss 0.5", run_sweep);
  command
      .add_option("-r,--r", options.rates,
                  "The rates to try beside 1 (default: 2, 5, 10, ... until the classes are even)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("R,...")
      ->default_str("");
  command.add_option("--seeds", options.seeds, "How many samples to draw at each r")
      ->check(between(1, 1000));
  command
      .add_option("--max-loss", options.max_loss,
                  "By how much normalized entropy may exceed that of r = 1")
      ->check(between(0, 100))
      ->type_name("PERCENT");
  add_json_flag(command, options.json);
  command.option_defaults()->group("Model");
  add_feature_flags(command, options.model.features);
  add_interactions_flag(command, options.model.features);
  add_optimizer_flags(command, options.model);
  add_input_flags(command, options.input);
}

}  // namespace clickodds
