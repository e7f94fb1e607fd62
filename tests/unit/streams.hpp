#pragma once

#include <string>

#include "core/learning/intake.hpp"
#include "core/model/trainer.hpp"
#include "core/traffic/generator.hpp"
#include "proto/formats/model_file.hpp"

namespace clickodds {

inline State small_state(const RunSettings& settings = {}, OptimizerSettings optimizer = {}) {
  State state{.model = Model({.bits = 10}, optimizer)};
  state.configure(settings);
  return state;
}

inline double logit_of(const Weights& weights, const Features& features) {
  return weights.mix.of(weights.terms(features, *std::make_unique<Workspace>()));
}

inline double logit_of(const Model& model, const Features& features) {
  return logit_of(model.weights(), features);
}

inline void learn_one(Model& model, const Features& features, bool click) {
  Trainer trainer(model);
  trainer.score(features);
  trainer.learn({click}, nullptr);
}

inline std::string bytes_of(const State& state) {
  std::string bytes;
  write_state(state, [&](std::string_view more) { bytes += more; });
  return bytes;
}

/// Batches of generated events from the producer `test`, whose position counts the batches.
inline std::vector<Batch> generated_batches(const State& state, std::size_t count,
                                            std::size_t events_each,
                                            const TrafficSettings& traffic = {.ctr = 0.2,
                                                                              .fields = 3}) {
  Generator generator(traffic);
  Intake intake(state);
  Source source;
  Event event;
  std::vector<Batch> batches(count);
  for (std::uint64_t position = 0; Batch& batch : batches) {
    for (std::size_t i = 0; i < events_each; ++i) {
      generator.next(event);
      intake.add(event, source, batch);
    }
    batch.origin = {Origin::Kind::producer, "test", ++position};
    intake.seal(batch);
  }
  return batches;
}

}  // namespace clickodds
