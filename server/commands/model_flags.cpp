#include "server/commands/model_flags.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/event.hpp"
#include "server/commands/flags.hpp"

namespace clickodds {
namespace {

CLI::Option* add_upstream_r_option(CLI::App& command, auto& upstream_r) {
  const auto check = [](const std::string& text) {
    const double r = parse_number(text).value_or(NAN);
    if (r > 0 && r < 1) return fmt::format("1 in {0:.6g} is written {0:.6g}, not {1}", 1 / r, text);
    return between(1, max_multiplier)(text);
  };
  return command
      .add_option("--upstream-r", upstream_r,
                  "The sender kept 1 in this many non-clicks, unless an event says otherwise")
      ->check(check);
}

void add_sampling_flags(CLI::App& command, ModelOptions& options) {
  command.option_defaults()->group("Sampling");
  const auto set_r = [&options](const std::string& text) {
    options.auto_r = text == "auto";
    if (options.auto_r) return;
    options.r = parse_number(text);
    if (!options.r) throw UsageError("-r must be a number or auto, not {}", text);
    SamplingSettings{.r = *options.r}.validate();
  };
  command.add_option_function<std::string>("-r,--r", set_r, "Keep 1 in R non-clicks")
      ->type_name("R|auto")
      ->default_str("1");
  command
      .add_option("--negatives-per-click", options.negatives_per_click,
                  "How many non-clicks -r auto keeps for each click")
      ->default_str(fmt::to_string(SamplingSettings{}.negatives_per_click));
  add_choice<bool>(command, "--sampling", options.adaptive, sampling_names,
                   "adaptive keeps more of the non-clicks that look like clicks");
  add_choice<Correction>(
      command, "--correction", options.correction, correction_names,
      "How the model makes up for dropped non-clicks; none is only for comparison");
  add_upstream_r_option(command, options.upstream_r)->default_str("1");
  command.add_option("--seed", options.seed, "Decides which non-clicks are kept")->default_str("0");
}

void add_watch_flags(CLI::App& command, ModelOptions& options) {
  command.option_defaults()->group("Late clicks and the guard");
  command
      .add_option("--join-window", options.join_window,
                  "How long an impression waits for its click, such as 10m; 0 is off")
      ->transform(as_seconds())
      ->type_name("DURATION");
  command
      .add_option("--attribution-window", options.attribution_window,
                  "p is the chance of a conversion within this longer time, such as 7d; 0 is off")
      ->transform(as_seconds())
      ->type_name("DURATION");
  command
      .add_option("--early-share", options.early_share,
                  "The share of conversions within the join window, until it has been learned")
      ->check(between(0.001, 0.999))
      ->default_str(fmt::to_string(AttributionSettings{}.early_share));
  add_label_delay_flag(command, options);
  command.add_flag_function(
      "--guard,!--no-guard", [&options](std::int64_t votes) { options.guard = votes > 0; },
      "Stop learning while the click rate looks broken (the default)");
  command
      .add_option("--guard-patience", options.guard_patience,
                  "Clicks at a new, steady rate after which the guard accepts it")
      ->check(between(100, max_multiplier))
      ->default_str(fmt::to_string(GuardSettings{}.patience));
  const auto set_monitor = [&options](std::vector<std::string> fields) {
    std::erase(fields, "");
    options.monitor = std::move(fields);
  };
  as_list(command.add_option_function<std::vector<std::string>>(
              "--monitor", set_monitor, "Track calibration by the values of these fields"),
          "FIELD,...");
}

}  // namespace

void add_feature_flags(CLI::App& command, FeatureOptions& options) {
  command.add_option("--bits", options.bits, "The weight table has 2^bits slots of 32 bytes")
      ->default_str(fmt::to_string(FeatureSettings{}.bits));
  as_list(command.add_option("--bucket", options.bucket, "Put these numbers in log-scale buckets"),
          "FIELD,...");
  as_list(command.add_option("--numeric", options.numeric, "Use these numbers as they are"),
          "FIELD,...");
  as_list(command.add_option("--ignore", options.ignore, "Drop these fields"), "FIELD,...");
  as_list(command.add_option("--cross", options.cross,
                             "Learn a weight for each pair of values; auto chooses the fields"),
          "A:B|auto|all");
  add_exact_flag(command, options);
  add_flatten_flag(command, options);
}

void add_exact_flag(CLI::App& command, FeatureOptions& options) {
  as_list(command.add_option("--exact", options.exact,
                             "Never respell these fields' text, as for versions such as 14.10"),
          "FIELD,...");
}

void add_flatten_flag(CLI::App& command, FeatureOptions& options) {
  command.add_flag_function(
      "--flatten", [&options](std::int64_t votes) { options.flatten = votes > 0; },
      "Read nested JSON as fields such as device.geo.country");
}

void add_optimizer_flags(CLI::App& command, ModelOptions& options) {
  as_list(command.add_option("--training-only", options.features.training_only,
                             "Learn with these fields, such as the position, but bid without them"),
          "FIELD,...");
  add_choice<Optimizer>(command, "--optimizer", options.optimizer, optimizer_names,
                        "auto needs no tuning");
  command
      .add_option("--learning-rate", options.learning_rate,
                  "For sgd (default 0.02), adagrad and ftrl (0.1)")
      ->check(between(1e-12, 1e6));
  command.add_option("--l1", options.l1, "Penalty that sets weak weights to 0; not for auto");
  command.add_option("--l2", options.l2, "Penalty that shrinks weights; not for auto");
}

void add_interactions_flag(CLI::App& command, FeatureOptions& options) {
  command.add_flag_function(
      "--interactions,!--no-interactions",
      [&options](std::int64_t votes) { options.interactions = votes > 0; },
      "Also learn how the fields act together");
}

void add_label_delay_flag(CLI::App& command, ModelOptions& options) {
  const auto set = [&options](const std::string& given) {
    std::string text = given;
    const bool in_seconds = !parse_number(text);
    if (!as_seconds()(text).empty()) {
      throw UsageError(
          "--label-delay must be a number of events, or a duration such as 10m, not {}", given);
    }
    options.label_delay = {*parse_number(text), in_seconds};
  };
  command
      .add_option_function<std::string>(
          "--label-delay", set, "How late the labels of labelled events are, in events or in time")
      ->type_name("N|DURATION")
      ->default_str(fmt::to_string(LabelDelay{}.length));
}

void add_upstream_r_flag(CLI::App& command, double& upstream_r) {
  add_upstream_r_option(command, upstream_r);
}

void add_model_flags(CLI::App& command, ModelOptions& options) {
  const std::string group = command.option_defaults()->get_group();
  command.option_defaults()->group("Model");
  command.add_option("--model", options.model, "Start from this model file")->type_name("FILE");
  command.add_option("--outcome", options.outcome, "What it predicts, and what a label says")
      ->type_name("NAME")
      ->default_str(std::string(click_outcome));
  command.add_option("--given", options.given, "Learn only from impressions that had this outcome")
      ->type_name("NAME");
  add_feature_flags(command, options.features);
  add_interactions_flag(command, options.features);
  command.add_flag("--change-features", options.change_features,
                   "Let those flags change a saved model, which keeps what it knows");
  add_optimizer_flags(command, options);
  add_sampling_flags(command, options);
  add_watch_flags(command, options);
  command.option_defaults()->group(group);
}

}  // namespace clickodds
