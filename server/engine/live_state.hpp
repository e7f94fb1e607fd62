#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "core/learning/figures.hpp"
#include "core/learning/learner.hpp"
#include "core/learning/revision.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

/// A state that is being learned, and the versions of it that readers hold.
///
/// One copy of the table is enough. While the learner rests, the version is its own table. Before
/// it goes on, it brings the copy up to date, turns readers to that, and waits for those who still
/// hold its own. All but `figures`, `orders` and what it inherits is for the learner's thread.
class LiveState final : public ServedModel {
 public:
  /// Each kind of follower has its own record of the slots that it lacks.
  enum Followers : std::uint8_t { over_http, through_kafka };

  LiveState(State state, std::uint64_t ready_after);

  /// Other threads may read it too while no batch is queued.
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] Published<Figures>::Hold figures() const { return figures_.hold(); }

  /// Turns readers away from the learner's own table, if it rests.
  void resume();
  /// It must have resumed.
  void learn(const Batch& batch);
  /// Publishes all that has been learned.
  void rest();
  [[nodiscard]] bool resting() const { return resting_; }
  /// Whether a query waits for it to `rest`.
  [[nodiscard]] bool awaited() const { return !resting_ && queried() && !copy_has_table_; }

  /// Puts the revision in force, unless `save` throws. That sees the state with all of it but the
  /// model. It swaps, so that the caller frees the old parts.
  void revise(Revision& revision, const std::function<void()>& save);

  /// What these followers lack, while it rests. It is from nothing at first, and after `forget`.
  WeightUpdate next_update(Followers followers);
  void forget(Followers followers) { lacked_[followers] = {}; }

  /// Counts the changes that an operator has ordered, which no stream of events would bring back.
  [[nodiscard]] std::uint64_t orders() const { return orders_; }
  [[nodiscard]] std::uint64_t ready_after() const { return ready_after_; }
  [[nodiscard]] Version::Head head() const;

 private:
  struct Lacked {
    Changes changes;
    std::shared_ptr<const NameSet> fields;  ///< Those that were last sent.
  };

  void adopt_model();

  State state_;
  Learner learner_{state_};
  std::uint64_t ready_after_;
  std::atomic<std::uint64_t> orders_ = 0;

  Version version_;
  Published<Figures> figures_;
  bool resting_ = false;
  std::optional<WeightCopy> copy_;
  bool copy_has_table_ = false;
  std::optional<std::vector<std::uint32_t>> stale_;  ///< The copy's slots. Empty if all may be.
  std::array<Lacked, 2> lacked_;
};

}  // namespace clickodds
