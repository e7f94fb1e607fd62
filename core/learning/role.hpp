#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "core/features/settings.hpp"

namespace clickodds {

/// What a model is for, among the models of its stream. It stays with the name in a promotion.
struct ModelRole {
  std::string name{default_model};
  std::string outcome{click_outcome};
  std::string given;  ///< If not empty, it learns only from impressions that had this outcome.
  std::string from;   ///< The model that it began as a copy of, if any.
  /// The features that it had before a promotion gave it another model's. Flags that describe
  /// those are from before the promotion, and do not undo it.
  std::optional<FeatureSettings> before_promotion;

  [[nodiscard]] bool is_default() const { return name == default_model; }

  bool operator==(const ModelRole&) const = default;
};

/// What the lines of one stream mean to each of its models.
struct Outcomes {
  std::string of_label{click_outcome};  ///< The default model's, which `label` is about.
  NameSet known{of_label};              ///< Those that any model predicts or is given, or did.
  NameSet remembered;  ///< Those of them that none does now. A field may have such a name.
  /// For a default model that was a named one of a stream: what `label` was about there, if that is
  /// another outcome. Logs of that stream still have it so.
  std::string former_label;
  bool former_label_is_given = false;

  /// For a stream whose default model has this role, before any others are added.
  static Outcomes of(const ModelRole& role);
  void add(const ModelRole& role);

  /// Their names with commas between, the label's first. It is empty for clicks alone.
  [[nodiscard]] std::string list() const;
  static Outcomes from_list(std::string_view list);

  /// Makes a copy of an event into what the model is to learn, or says that it is `passed_over`
  /// because it is for others. The model `joins` if it has a join window. `upstream_r` is by how
  /// much the sender has thinned the events whose `label` is 0.
  Verdict read_as(const ModelRole& role, bool joins, double upstream_r, Event& event,
                  bool& passed_over) const;

  /// Moves the default model's outcome from the event's `labels` to its kind.
  void take_label(Event& event) const;

  /// Call before that for a line of a log. If its `label` is the former one, this moves it among
  /// the `labels`, which then lie in `store`. A log shows that it `is_of_former_stream` by naming
  /// the model's outcome.
  void set_former_label_aside(Event& event, bool is_of_former_stream,
                              std::vector<Label>& store) const;

 private:
  Verdict read_late(const ModelRole& role, bool joins, Event& event, bool& passed_over) const;
  Verdict read_label(const Event& event, std::string_view outcome,
                     std::optional<bool>& label) const;
  [[nodiscard]] bool has_known_label(const Event& event) const;
};

}  // namespace clickodds
