#pragma once

#include <functional>

#include "core/learning/learner.hpp"
#include "server/daemon/served_model.hpp"
#include "server/storage/disk_spool.hpp"

namespace clickodds {

/// A state that is being learned while queries read it. One thread at a time may change it.
class LiveState final : public ServedModel {
 public:
  /// Makes the state. Its spool is to wait for the disk through the argument, so no query does.
  using Open = std::function<State(const DiskSpool::Wait&)>;

  LiveState(const Open& open, std::uint64_t ready_after);

  /// For the writer, or under `read_lock`.
  [[nodiscard]] const State& state() const { return state_; }

  void learn(const Batch& batch);
  /// Swaps, so that the caller frees the old table while queries go on.
  void swap_model(Model& model);

  [[nodiscard]] Head head() const override;
  [[nodiscard]] double sum(const Features& features) const override {
    return state_.model.sum(features);
  }

 private:
  void note_fields(const NameList& names);

  State state_;
  Learner learner_;
  std::uint64_t ready_after_;
};

}  // namespace clickodds
