#include <algorithm>
#include <cstdint>
#include <set>
#include <vector>

#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/features/packed_event.hpp"
#include "core/features/spelling.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/hashed_log.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/labelled_log.hpp"
#include "server/commands/model_flags.hpp"

namespace clickodds {
namespace {

struct SweepOptions {
  InputOptions input;
  JoinOptions join;
  ModelOptions model;
  std::vector<double> rates;  ///< Empty: chosen by how rare the clicks are.
  std::uint32_t seeds = 3;
  double max_loss = 1;  ///< The percentage by which normalized entropy may pass that of r = 1.
  std::vector<std::string> leave_out;
  std::vector<std::string> try_cross;
  bool json = false;

  [[nodiscard]] bool tries_features() const { return !leave_out.empty() || !try_cross.empty(); }
};

/// Hashes the logs for the flags' features. If others are to be tried, `unhashed` gets the events.
void read_logs(const SweepOptions& options, HashedLog& log, ExampleFile& unhashed) {
  const FeatureSettings settings = options.model.features.over();
  LogReader reader(options.input, ExpectedFields::of(settings));
  Encoder encoder(settings);
  EventPacker packer;
  ExampleList list;
  const auto vet = [&](const Event& event) {  // While its row is still known.
    return event.kind == EventKind::impression ? encoder.resolve(event.terms) : Verdict{};
  };
  read_labelled(reader, options.join, vet, [&](const Event& event) -> Verdict {
    if (!options.tries_features()) return log.add(event);
    ExampleView packed;
    if (auto rejection = packer.pack(event, packed)) return rejection;
    if (auto rejection = log.add(event)) return rejection;
    list.add(packed);
    constexpr std::size_t list_bytes = 1 << 20;
    if (list.bytes() >= list_bytes) unhashed.append(std::exchange(list, {}));
    return {};
  });
  unhashed.append(list);
  log.close();
}

/// The changes that the flags ask for, each of which must make sense for these fields.
std::vector<FeatureTrial> changes_to_try(const SweepOptions& options, const NameSet& fields) {
  const auto require_field = [&](std::string_view flag, const std::string& name) {
    if (fields.contains(name)) return;
    throw UsageError(R"({} names {}, which is no feature of these logs; the nearest is "{}")", flag,
                     name, nearest_name(name, fields));
  };
  std::vector<FeatureTrial> trials;
  for (const std::string& name : options.leave_out) {
    if (name != "each") require_field("--leave-out", name);
    for (const std::string& field : name == "each" ? fields : NameSet{name}) {
      trials.push_back({"ignore", field});
    }
  }
  for (const std::string& cross : options.try_cross) {
    for (const auto& [a, b] : FeatureOptions{.cross = {cross}}.over().crosses) {
      require_field("--try-cross", a);
      require_field("--try-cross", b);
    }
    trials.push_back({"cross", cross});
  }
  return trials;
}

/// A field that is left out takes its crosses with it.
ModelOptions options_for(const FeatureTrial& trial, ModelOptions options) {
  FeatureOptions& features = options.features;
  const std::string& name = trial.value;
  if (trial.flag == "cross") {
    features.cross.push_back(name);
    return options;
  }
  features.ignore.push_back(name);
  std::erase(features.training_only, name);
  std::erase_if(features.cross, [&](const std::string& cross) {
    return cross.starts_with(name + ':') || cross.ends_with(':' + name);
  });
  return options;
}

/// `served` has the logits that the flags' own features gave the events that are judged.
void try_features(FeatureTrial& trial, const ModelOptions& options, ExampleFile& unhashed,
                  std::span<const float> served) {
  HashedLog log(options_for(trial, options), [](const Notice&) {});
  EventPacker packer;
  unhashed.for_each([&](const ExampleView& packed) {
    if (const Verdict wrong = log.add(packer.unpack(packed)))
      throw Failure("with --{} {}, {}", trial.flag, trial.value, wrong->message);
  });
  log.close();
  log.learn(1, 0, [&, next = served.begin()](double z, bool label, double weight) mutable {
    trial.comparison.add(sigmoid(z), sigmoid(*next++), label, weight);
  });
}

/// 1, 2, 5, 10, ..., until clicks would outnumber the kept non-clicks.
std::set<double> usual_rates(const HashedLog& log) {
  const double balance = static_cast<double>(log.events()) / std::max<double>(log.clicks(), 1) - 1;
  std::set<double> rates = {1, 2, 5};
  for (std::uint64_t decade = 10; decade <= 1000; decade *= 10) {
    for (const double step : {1, 2, 5}) {
      if (step * decade <= balance) rates.insert(step * decade);
    }
  }
  return rates;
}

/// Reads the logs once into temporary files, and learns from those for each trial in turn.
void run_sweep(SweepOptions options) {
  for (const double r : options.rates) SamplingSettings{.r = r}.validate();
  FeatureOptions{.cross = options.try_cross}.over().validate();
  apply_format_defaults(options.input.log.format, options.model.features);
  options.model.guard = false;  // Trials must differ only in what is tried.
  if (options.join.window > 0 && !options.model.label_delay)
    options.model.label_delay = {options.join.window, /*in_seconds=*/true};

  HashedLog log(options.model, [](const Notice& notice) { tell("warning: " + notice.message); });
  ExampleFile unhashed;
  const double start = cpu_seconds();
  read_logs(options, log, unhashed);
  SweepReport report{log.events(), log.clicks(), cpu_seconds() - start, options.max_loss};
  report.features = changes_to_try(options, log.fields());

  std::vector<float> served;
  report.rows.push_back({1, {log.learn(1, 0, [&](double z, bool, double) {
                           if (options.tries_features()) served.push_back(static_cast<float>(z));
                         })}});
  if (log.too_short()) {
    tell(
        "warning: half of the input is about as short as the label delay, so some of it is judged "
        "by weights too new to have been served");
  }
  std::set<double> rates(options.rates.begin(), options.rates.end());
  if (rates.empty() && !options.tries_features()) rates = usual_rates(log);
  rates.erase(1);
  ProgressLine progress;
  for (const double r : rates) {
    SweepRow& row = report.rows.emplace_back(SweepRow{r});
    for (std::uint32_t seed = 0; seed < options.seeds; ++seed) {
      if (progress.due()) {
        progress.show(fmt::format("learning at r = {} ({} of {}), seed {}", r, report.rows.size(),
                                  rates.size() + 1, seed));
      }
      row.trials.push_back(log.learn(r, seed));
    }
  }
  for (FeatureTrial& trial : report.features) {
    if (progress.due())
      progress.show(fmt::format("trying --{} {}", trial.flag, excerpt(trial.value)));
    try_features(trial, options.model, unhashed, served);
  }
  progress.clear();
  fmt::print("{}", options.json ? sweep_json(report) : sweep_text(report));
}

}  // namespace

void add_sweep_command(CLI::App& app) {
  const auto [command, options] = add_command<SweepOptions>(
      app, "sweep", "Show what each r costs and saves, or what each field and cross is worth",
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
  add_list(command, "--leave-out", options.leave_out, "FIELD,...|each",
           "Try doing without each of these fields in turn");
  add_list(command, "--try-cross", options.try_cross, "A:B,...|all",
           "Try adding each of these crosses in turn");
  add_join_flags(command, options.join);
  add_json_flag(command, options.json);
  command.option_defaults()->group("Model");
  add_feature_flags(command, options.model.features);
  add_interactions_flag(command, options.model.features);
  add_label_delay_flag(command, options.model);
  add_optimizer_flags(command, options.model);
  add_input_flags(command, options.input);
}

}  // namespace clickodds
