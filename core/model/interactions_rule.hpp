#pragma once

#include "core/model/interactions.hpp"
#include "core/model/optimizer.hpp"

namespace clickodds {

/// Learns the interactions by AdaGrad. Each term learns what the stages before it leave, and the
/// lanes never see either, so one that does not help loses its share and has done no harm:
///
///     pairs      on the loss of  linear + pairs
///     network    on the loss of  linear + share pairs + network
class InteractionsRule {
 public:
  /// Sums of squared gradients, laid out like the parameters that they are for. Only `pair`,
  /// `hidden` and `output` are used.
  FieldParameters squares{};

  /// `pass` must be of these features, under the model as it now stands.
  void learn(Interactions& model, const Pass& pass, const Features& features, const Target& target);

 private:
  void meet_fields(FieldParameters& known, const Features& features);
  void learn_vectors(Interactions& model, const Pass& pass, const Features& features, float error,
                     float information);
  void learn_pair_weights(FieldParameters& known, const Pass& pass, float error);
  void learn_network(FieldParameters& known, const Pass& pass, float error);
};

}  // namespace clickodds
