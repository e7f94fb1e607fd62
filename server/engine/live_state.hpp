#pragma once

#include <functional>

#include "core/learning/learner.hpp"
#include "core/learning/revision.hpp"
#include "core/scoring/served_model.hpp"
#include "server/storage/disk_spool.hpp"

namespace clickodds {

/// A state that is being learned while queries read it. Only the learner's thread changes it.
class LiveState final : public ServedModel {
 public:
  /// Makes the state. Its spool is to wait for the disk through the argument, so no query does.
  using Open = std::function<State(const DiskSpool::Wait&)>;

  LiveState(const Open& open, std::uint64_t ready_after);

  /// For that thread, or under `read_lock`.
  [[nodiscard]] const State& state() const { return state_; }

  void learn(const Batch& batch);
  /// Puts the revision in force, unless `save` throws. That sees the state with all of it but the
  /// model. It swaps, so that the caller frees the old parts while queries go on.
  void revise(Revision& revision, const std::function<void()>& save);

  /// Counts the changes that an operator has ordered, which no stream of events would bring back.
  [[nodiscard]] std::uint64_t orders() const { return orders_; }

  [[nodiscard]] std::uint64_t ready_after() const { return ready_after_; }
  [[nodiscard]] Head head() const override;
  [[nodiscard]] Weights weights() const override { return state_.model.weights(); }

 private:
  State state_;
  Learner learner_;
  std::uint64_t ready_after_;
  std::atomic<std::uint64_t> orders_ = 0;
};

}  // namespace clickodds
