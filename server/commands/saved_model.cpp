#include "server/commands/saved_model.hpp"

#include "core/base/text.hpp"
#include "core/health/field_skew.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {

SavedModel::SavedModel(const std::string& path)
    : state_(load_model(path, {}, Contents::one_model)),
      expected_(ExpectedFields::of(settings(), state_.names)) {
  expected_.outcomes = state_.outcomes();
  publish({.features = std::make_shared<FeatureSettings>(settings()),
           .fields = std::make_shared<NameSet>(expected_.used.begin(), expected_.used.end()),
           .weights = state_.model.weights(),
           .head = {.warm = true}});
}

Verdict SavedModel::score(const Event& event, double& z) {
  constexpr std::size_t most_warnings = 10;
  if (is_late_outcome(event.kind)) return reject(Cause::join, "a click line has no features");
  if (auto rejection = scorer_.score(event.terms)) return rejection;
  z = scorer_.answer().logits[0];
  rows_.offer(event.terms, to_skip_);
  for (const std::string& field : scorer_.answer().unknown_fields) {
    if (warned_.size() == most_warnings || !warned_.insert(field).second) continue;
    tell(fmt::format("warning: the model has never seen the field \"{}\"", excerpt(field)));
  }
  return {};
}

void SavedModel::finish() const {
  const FieldSkew skew = find_field_skew(*this, rows_.recent());
  if (!skew.empty()) tell("warning: " + skew.message("rows"));
}

}  // namespace clickodds
