#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/learning/figures.hpp"
#include "core/scoring/served_model.hpp"

namespace clickodds {

/// Each kind of follower has its own record of the slots that it lacks.
enum class Followers : std::uint8_t { of_one_over_http, of_all_over_http, through_kafka };

/// The versions that readers hold of one model that is being learned.
///
/// One copy of the table is enough. While the learner rests, the version is its own table. Before
/// it goes on, it brings the copy up to date, turns readers to that, and waits for those who still
/// hold its own. All but `figures` and what it inherits is for the learner's thread.
class LiveModel final : public ServedModel {
 public:
  /// It rests. The state must last until it is closed.
  LiveModel(State& state, std::uint64_t ready_after);

  [[nodiscard]] Published<Figures>::Hold figures() const { return figures_.hold(); }

  /// Turns readers away from the learner's own table.
  void resume();
  /// Call before the learner takes a batch with these names.
  void note_names(const NameList& names);
  /// Publishes all that has been learned.
  void rest();
  /// The same, when the state may have another model than before.
  void adopt_model();
  /// For a model that has been deleted. It must have resumed.
  void close();

  /// Whether a query waits for it to `rest`, once it has resumed.
  [[nodiscard]] bool awaited() const { return queried() && !copy_has_table_; }

  /// What these followers lack, while it rests. It is from nothing at first, and after `forget`.
  WeightUpdate next_update(Followers followers);
  void forget(Followers followers) { lacked_[static_cast<std::size_t>(followers)] = {}; }

 private:
  struct Lacked {
    Changes changes;
    std::shared_ptr<const NameSet> fields;  ///< Those that were last sent.
    bool warm = false;
  };

  State& state_;
  std::uint64_t ready_after_;
  Version version_;
  Published<Figures> figures_;
  std::optional<WeightCopy> copy_;
  bool copy_has_table_ = false;
  std::optional<std::vector<std::uint32_t>> stale_;  ///< The copy's slots. Empty if all may be.
  std::array<Lacked, 3> lacked_;
};

}  // namespace clickodds
