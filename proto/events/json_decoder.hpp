#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "core/features/settings.hpp"
#include "core/scoring/batch_query.hpp"
#include "proto/events/line_template.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

class JsonWalk;
enum class EventKey : std::uint8_t;

/// Reads events and queries. The views it gives expire at the next call, or with the text.
class JsonDecoder {
 public:
  JsonDecoder();
  ~JsonDecoder();

  /// Makes nested objects fields such as `device.geo.country`, where they would be amounts. An
  /// event or a query then needs no `features`: without it, its other keys are its fields.
  void set_flatten(bool flatten);
  [[nodiscard]] bool flattens() const;

  /// The outcomes that the models have, by which it tells a flattened `labels` from features.
  void set_outcomes(NameSet outcomes) { outcomes_ = std::move(outcomes); }

  /// Into a cleared event. Terms that are absent, with an x of 0, may be left out.
  Verdict decode_event(Padded json, Event& event);
  Verdict decode_query(Padded json, std::vector<Term>& terms);
  Verdict decode_batch(Padded json, BatchQuery& batch);
  /// Rejects the last event, as a query, if it is an OpenRTB request with several impressions.
  Verdict require_one_impression();
  /// Whether the last query or batch had `"uncertainty":true`.
  [[nodiscard]] bool asked_for_uncertainty() const { return uncertainty_; }

  /// The unknown keys beside the last event's `features`. None if it had the keys of an earlier
  /// one.
  [[nodiscard]] std::span<const std::string_view> ignored_keys() const { return ignored_keys_; }

 private:
  /// What a line has under the keys that may make it a late outcome.
  struct LateOutcome {
    std::string_view click;
    std::string_view conversion;
    std::string_view outcome;
  };

  Verdict parse_event(Padded json, Event& event);
  Verdict finish_without_features(const LateOutcome& late, Event& event);
  bool read_by_template(Padded json, Event& event);
  void learn_template(std::string_view json);

  std::unique_ptr<JsonWalk> walk_;
  bool uncertainty_ = false;
  std::vector<Term> terms_;
  std::vector<Term> outer_terms_;  ///< Of the unknown keys, when flattening.
  std::vector<std::string_view> ignored_keys_;
  std::vector<Term> scalars_;  ///< The last parsed event's members that hold a single value.
  std::vector<EventKey> scalar_keys_;  ///< One for each of those.
  NameSet outcomes_{std::string(click_outcome)};
  std::vector<Label> labels_;
  LineTemplate template_;
  std::vector<EventKey> template_keys_;  ///< For its scalars.
};

}  // namespace clickodds
