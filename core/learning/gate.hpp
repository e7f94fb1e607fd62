#pragma once

#include "core/learning/state.hpp"

namespace clickodds {

/// Carries out the Guard's rulings: it lets an event through to be learned, or keeps it in the
/// state's pools.
class Gate {
 public:
  /// When the event in hand is to be learned.
  enum class Passage : std::uint8_t {
    at_once,
    with_set_aside,  ///< Now too, but among the events of `State::set_aside`, where it has gone.
    not_yet,
  };

  explicit Gate(State& state) : state_(state) {}
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  /// `p` is the model's for the event.
  Passage pass(ExampleView& view, double p, const Target& target);
  /// Without asking the guard.
  void set_aside(const ExampleView& view);

 private:
  void await_first_clicks(ExampleView view, Guard::Ruling ruling);

  State& state_;
  Guard::Doubt doubt_ = [this] { return state_.model.shared_doubt(state_.set_aside.some(256)); };
};

}  // namespace clickodds
