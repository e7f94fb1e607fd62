#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/learning/revision.hpp"
#include "proto/formats/model_file.hpp"

namespace clickodds {

// What the user said about the model. What was not said is empty, and then comes from the saved
// state or the defaults.

/// A list of one empty name says that there are to be none.
struct FeatureOptions {
  std::optional<std::uint32_t> bits;
  std::vector<std::string> bucket;
  std::vector<std::string> numeric;
  std::vector<std::string> ignore;
  std::vector<std::string> cross;  ///< Each `a:b`, `auto` or `all`.
  std::optional<bool> interactions;
  std::optional<bool> flatten;
  std::vector<std::string> training_only;
  std::vector<std::string> exact;

  /// `base`, with what was said in place of its own.
  [[nodiscard]] FeatureSettings over(FeatureSettings base = {}) const;
};

struct ModelOptions {
  std::string model;  ///< A file to start from.
  FeatureOptions features;
  bool change_features = false;  ///< They may differ from a saved model's, which then changes.
  std::optional<Optimizer> optimizer;
  std::optional<double> learning_rate;
  std::optional<double> l1;
  std::optional<double> l2;

  std::optional<double> r;
  bool auto_r = false;
  std::optional<double> negatives_per_click;
  std::optional<bool> adaptive;
  std::optional<Correction> correction;
  std::optional<std::uint64_t> seed;
  std::optional<double> upstream_r;
  std::optional<bool> guard;
  std::optional<double> guard_patience;
  std::optional<double> join_window;
  std::optional<double> attribution_window;
  std::optional<double> early_share;
  std::optional<LabelDelay> label_delay;
  std::optional<std::vector<std::string>> monitor;
  std::optional<std::string> outcome;
  std::optional<std::string> given;
  std::optional<std::string> from;
};

/// By name.
using NamedOptions = std::map<std::string, ModelOptions>;

/// Each as `a:b` or `auto`, or `all` alone.
NameSet cross_names(const FeatureSettings& settings);

/// The flags that differ, with their values before and after.
std::string describe_change(const FeatureSettings& from, const FeatureSettings& to);

/// `change_features`, which it also refuses for a table that this machine has no room for
/// beside those of the `whole` state.
Revision checked_change(const State& whole, const State& state, const FeatureSettings& settings);

/// Makes that change at once, if the options ask for one. Returns whether they did.
bool change_in_place(const State& whole, State& state, const FeatureOptions& options);

/// `base`, with what was said in place of its own.
OptimizerSettings optimizer_over(OptimizerSettings base, const ModelOptions& options);
RunSettings run_settings_over(RunSettings base, const ModelOptions& options);

/// An untrained state, or the one in `options.model`, with the options in force.
/// `contents` is as for `read_state`.
State open_state(const ModelOptions& options, Spools spools = {},
                 Contents contents = Contents::everything);

/// The run settings for going on from `saved`. Throws a UsageError, with both values, when the
/// options contradict what the model was learned under. `where` names it in that message.
RunSettings settings_to_resume(const State& saved, const ModelOptions& options,
                               std::string_view where);

}  // namespace clickodds
