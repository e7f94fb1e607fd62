#pragma once

#include <atomic>
#include <functional>

#include "core/learning/learners.hpp"
#include "core/scoring/roster.hpp"
#include "server/engine/live_model.hpp"
#include "server/io/crew.hpp"

namespace clickodds {

/// A change to a state that no batch carries.
struct Amendment {
  std::function<void(State&)> apply;
  /// It need not restore the counts, the roles, the contests or the versions.
  std::function<void(State&)> undo;
};

/// A state that is being learned, and a LiveModel for each of its models. They rest and resume
/// together. All but `live`, `orders` and what it inherits is for the learner's thread.
class LiveState final : public ServedModels {
 public:
  LiveState(State state, std::uint64_t ready_after);

  /// Other threads may read it too while no batch is queued.
  [[nodiscard]] const State& state() const { return state_; }

  /// Null if there is no such model.
  [[nodiscard]] std::shared_ptr<LiveModel> live(std::string_view name) const {
    return name == default_model ? first_ : roster_.find(name);
  }
  [[nodiscard]] const LiveModel& first() const override { return *first_; }
  [[nodiscard]] std::shared_ptr<const ServedModel> named(std::string_view name) const override {
    return roster_.find(name);
  }
  [[nodiscard]] std::vector<std::string> names() const override { return roster_.names(); }

  /// Turns readers away from the learners' own tables, if they rest.
  void resume();
  /// It must have resumed.
  void learn(std::span<const Batch* const> batches);
  /// Publishes all that has been learned.
  void rest();
  [[nodiscard]] bool resting() const { return resting_; }
  /// Whether a query waits for it to `rest`.
  [[nodiscard]] bool awaited() const;

  /// Puts the amendment in force, unless `save` throws. Readers see it only after that has.
  void amend(const Amendment& amendment, const std::function<void()>& save);

  /// What these followers of all models lack, while it rests. See LiveModel.
  WeightUpdate next_update(Followers followers);
  void forget(Followers followers) { first_->forget(followers); }

  /// Counts the changes that an operator has ordered, which no stream of events would bring back.
  [[nodiscard]] std::uint64_t orders() const { return orders_; }
  [[nodiscard]] std::uint64_t ready_after() const { return ready_after_; }

 private:
  void adopt_models();
  void for_each_model(const auto& visit) const {
    visit(*first_);
    for (const auto& [name, model] : named_) visit(*model);
  }

  State state_;
  std::uint64_t ready_after_;
  const std::shared_ptr<LiveModel> first_ = std::make_shared<LiveModel>(state_, ready_after_);
  std::vector<Roster<LiveModel>::Entry> named_;  ///< In the order of the state's.
  Roster<LiveModel> roster_;                     ///< The same, for other threads.
  Crew crew_{"co-learner"};
  std::optional<Learners> learners_;
  std::atomic<std::uint64_t> orders_ = 0;
  bool resting_ = true;
};

}  // namespace clickodds
