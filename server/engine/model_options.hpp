#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/learning/revision.hpp"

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
};

/// Each as `a:b` or `auto`, or `all` alone.
NameSet cross_names(const FeatureSettings& settings);

/// The flags that differ, with their values before and after.
std::string describe_change(const FeatureSettings& from, const FeatureSettings& to);

/// `change_features`, which it also refuses for a table that this machine has no room for.
Revision checked_change(const State& state, const FeatureSettings& settings);

/// An untrained state, or the one in `options.model`, with the options in force.
State open_state(const ModelOptions& options, Spools spools = {});

/// The run settings for going on from `saved`. Throws a UsageError, with both values, when the
/// options contradict what the model was learned under. `where` names it in that message.
RunSettings settings_to_resume(const State& saved, const ModelOptions& options,
                               std::string_view where);

}  // namespace clickodds
