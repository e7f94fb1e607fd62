#include "server/engine/replacement.hpp"

#include "core/base/failure.hpp"
#include "server/engine/memory.hpp"

namespace clickodds {

void check_replacement(const State& state, const State& other) {
  const double own = state.joiner.attribution.settings.window;
  const double theirs = other.joiner.attribution.settings.window;
  if (state.joiner.window > 0 && other.joiner.window > 0 && own != theirs) {
    throw UsageError(
        "that model was learned with --attribution-window {}s and this daemon has {}s, so its p "
        "means something else: start a daemon from it with --model, which carries it over",
        theirs, own);
  }
  require_room_to_grow(state.model.features(), other.model.features());
}

void check_model_file(const State& state, const State& other, std::uint64_t ready_after) {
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
  check_replacement(state, other);
}

}  // namespace clickodds
