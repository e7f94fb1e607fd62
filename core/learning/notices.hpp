#pragma once

#include <cstdint>
#include <vector>

#include "core/features/notice.hpp"
#include "core/learning/state.hpp"

namespace clickodds {

/// Tells what the learner has done about odd events since it was last asked.
class LearnerNotices {
 public:
  explicit LearnerNotices(const State& state);

  std::vector<Notice> take(const State& state);

 private:
  void watch_clocks(const Joiner& joiner, std::vector<Notice>& notices);

  NameSet named_sources_;
  std::uint64_t outliers_;
  std::uint64_t cut_weights_;
  std::uint64_t restarts_;
};

}  // namespace clickodds
