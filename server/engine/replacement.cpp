#include "server/engine/replacement.hpp"

#include "core/base/failure.hpp"
#include "server/engine/memory.hpp"

namespace clickodds {

void check_replacement(const State& whole, const State& state, const State& other) {
  const ModelRole& role = state.role;
  if (other.role.outcome != role.outcome ||
      (!other.role.given.empty() && other.role.given != role.given)) {
    const auto flags_of = [](const ModelRole& one) {
      return "--outcome " + one.outcome + (one.given.empty() ? "" : " --given " + one.given);
    };
    throw UsageError(
        "that model was learned with {}, so its p means something else: train it with {}",
        flags_of(other.role), flags_of(role));
  }
  if (!whole.named.empty() && other.model.features().flatten != state.model.features().flatten)
    throw UsageError("that model differs in --flatten from the others, which read the same lines");
  const double own = state.joiner.attribution.settings.window;
  const double theirs = other.joiner.attribution.settings.window;
  if (state.joiner.window > 0 && other.joiner.window > 0 && own != theirs) {
    throw UsageError(
        "that model was learned with --attribution-window {}s and this daemon has {}s, so its p "
        "means something else: start a daemon from it with --model, which carries it over",
        theirs, own);
  }
  require_room(whole, &state, other.model.features());
}

void check_model_file(const State& whole, const State& state, const State& other,
                      std::uint64_t ready_after) {
  const ModelHead& head = other.model.head;
  if (!other.model.trained() || (!head.pretrained && head.clicks < ready_after)) {
    throw UsageError(
        "that model has learned {} events with {} clicks, which are too few to bid on: "
        "--ready-after is {}",
        head.updates, head.clicks, ready_after);
  }
  if (state.model.features().flatten && !other.model.features().flatten) {
    throw UsageError(
        "that model was learned without --flatten, so it would reject this daemon's nested events "
        "and queries: train it with --flatten");
  }
  check_replacement(whole, state, other);
}

}  // namespace clickodds
