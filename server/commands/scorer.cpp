#include "server/commands/scorer.hpp"

#include "core/base/text.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {

Scorer::Scorer(const std::string& model_path)
    : state_(load_model(model_path)),
      encoder_(state_.model.features()),
      fields_(ExpectedFields::of(state_.model.features(), state_.names)) {}

Verdict Scorer::score(const Event& event, double& z) {
  if (event.kind == EventKind::click) return reject(Cause::join, "a click line has no features");
  if (auto rejection = encoder_.resolve(event.terms)) return rejection;
  for (const Single& single : encoder_.singles()) {
    if (!single.field->trained) check_trained(*single.field);
  }
  z = state_.model.logit(encoder_.hash());
  return {};
}

void Scorer::check_trained(Field& field) {
  constexpr std::size_t most_warnings = 10;
  field.trained = true;  // Or at least looked into.
  if (fields_.used.contains(field.name) || warned_.size() == most_warnings) return;
  if (warned_.insert(field.name).second) {
    tell(fmt::format("warning: the model has never seen the field \"{}\"", excerpt(field.name)));
  }
}

}  // namespace clickodds
