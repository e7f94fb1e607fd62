#pragma once

#include <utility>
#include <vector>

#include "core/learning/state.hpp"
#include "core/model/trainer.hpp"

namespace clickodds {

/// Adds labelled events to a model's figures of quality, and collects those by which it is compared
/// with another model.
class Scorekeeper {
 public:
  Scorekeeper(State& state, bool in_contest) : state_(state), in_contest_(in_contest) {}

  /// How many events this one stands for in the progressive figures, which may be none.
  [[nodiscard]] std::uint32_t share_of_figures(const ExampleView& view) const;
  /// `score` is the model's before it learns the event, and `stands_for` is that share.
  void judge(const ExampleView& view, const Score& score, std::uint32_t stands_for);

  [[nodiscard]] bool in_contest() const { return in_contest_; }
  // For a contest. Each takes an event whether the model learns it or not.
  void add_probe(const Example& example, const Probe& probe, float z) {
    add_to_contest(example, probe.key, z, probe.r);
  }
  void add_joined(const ExampleView& impression);
  /// Those since the last call.
  std::vector<Judged> take_judged() { return std::exchange(judged_, {}); }

 private:
  void add_to_contest(const Example& example, std::uint64_t key, float z, float r);

  State& state_;
  bool in_contest_;
  std::vector<Judged> judged_;
};

}  // namespace clickodds
