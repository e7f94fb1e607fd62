#pragma once

#include <cstdint>
#include <vector>

#include "core/features/notice.hpp"
#include "core/learning/state.hpp"

namespace clickodds {

/// Tells what the learner has done about odd events since it was last asked.
class LearnerNotices {
 public:
  explicit LearnerNotices(const State& state) { begin_at(state); }

  std::vector<Notice> take(const State& state);

 private:
  void begin_at(const State& state);
  void watch_clocks(const Joiner& joiner, std::vector<Notice>& notices);

  NameSet named_sources_;
  std::uint64_t model_ = 0;  ///< The serial of the one that these counts are of.
  std::uint64_t outliers_ = 0;
  std::uint64_t cut_weights_ = 0;
  std::uint64_t restarts_ = 0;
};

}  // namespace clickodds
