#include "core/learning/scorekeeper.hpp"

#include "core/base/logistic.hpp"

namespace clickodds {

/// Interactions cost so much that the figures make do with the non-clicks that
/// `Forecaster::look_back` has chosen.
std::uint32_t Scorekeeper::share_of_figures(const ExampleView& view) const {
  const Model& model = state_.model;
  if (!model.interactions || view.example.label() || view.was_joined() || !view.note.empty() ||
      state_.label_delay.length == 0)
    return 1;
  const std::uint32_t r = model.thinning();
  return is_one_in(r, state_.weigher.by_label[0].count) ? r : 0;
}

void Scorekeeper::judge(const ExampleView& view, const Score& score, std::uint32_t stands_for) {
  const Example& example = view.example;
  const bool label = example.label();
  const double share = example.share();
  const double weight = example.weight * share;
  if (stands_for != 0)
    state_.quality.add(score.z, score.p, label, stands_for * weight, stands_for * share);

  double z = score.z;
  double p = score.p;
  double r = 1;
  bool counts_as_served = view.was_joined() || state_.model.past.warmed_up();
  if (example.served_p != 0) {
    z = logit(p = example.served_p);
  } else if (view.forecast != nullptr) {
    p = sigmoid(z = view.forecast->z);
    r = label ? 1 : view.forecast->r;
  } else {
    counts_as_served = !view.was_joined() && state_.label_delay.length == 0;
  }
  // In a hold it is the feed that is wrong, which must not count against the model afterwards.
  const bool feed_is_sound = state_.guard.hold == Guard::Hold::none;
  if (counts_as_served || example.served_p != 0) {
    state_.as_served.add(z, p, label, r * weight, r * share);
    if (feed_is_sound) state_.monitor.record.add(p, label, r * weight, r * share);
  }
  if (feed_is_sound && !view.note.empty()) add_by_note(state_.slices, view.note, p, label, weight);
}

void Scorekeeper::add_joined(const ExampleView& impression) {
  if (!in_contest_ || impression.forecast == nullptr) return;
  Example example = impression.example;
  // To the first look it is as if the non-conversions had been sampled: see Attribution.
  if (const Attribution& attribution = state_.joiner.attribution; attribution.on())
    example.upstream_r *= static_cast<float>(attribution.early_share());
  add_to_contest(example, impression.stamp->id, impression.forecast->z, 1);
}

/// Neither a broken feed nor a repeated one says which of two models serves better.
void Scorekeeper::add_to_contest(const Example& example, std::uint64_t key, float z, float r) {
  if (state_.repeats.repeating || state_.guard.hold != Guard::Hold::none) return;
  const bool label = example.label();
  judged_.push_back({key, z, example.weight * (label ? 1 : example.upstream_r), r, label});
}

}  // namespace clickodds
