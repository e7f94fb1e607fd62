#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

#include "core/features/namer.hpp"
#include "core/learning/state.hpp"

namespace clickodds {

/// What the intakes of one model have in common: the names, and the rate at which they sample. Each
/// may call it from its own thread.
class IntakeCommons {
 public:
  /// `number` is the model's, as in `Batch::of_model`.
  IntakeCommons(const State& state, std::size_t number)
      : namer_(state.names, number), names_all_(namer_.names_all()), sampler_(state.sampler) {}

  /// An intake's own copy of the sampler, for one batch.
  struct Loan {
    Sampler sampler;
    std::uint64_t batches = 0;  ///< Those that had been sealed when it was lent.
    std::uint32_t clicks = 0;   ///< What it has passed since.
    std::uint32_t negatives = 0;
  };

  [[nodiscard]] Loan lend() const;

  /// Whether `name` would look at such an event.
  [[nodiscard]] bool will_name(bool click, std::uint64_t serial) const {
    return names_all_.load(std::memory_order_relaxed) || Namer::always_looks_at(click, serial);
  }
  /// Names the features that `encoder` last hashed, if they need it. `serial` counts the events.
  void name(Encoder& encoder, bool click, std::uint64_t serial);

  /// Takes the loan back, and gives the batch the sampler and the names that no batch has yet. Only
  /// a loan that `leads` moves the sampler's stream of draws on.
  Sampler seal(const Loan& loan, bool leads, Batch& batch);

  std::vector<std::string> take_continuous_fields();

 private:
  mutable std::mutex mutex_;
  Namer namer_;
  std::atomic<bool> names_all_;  ///< The namer's, so that most events need no lock.
  NameList new_names_;
  Sampler sampler_;
  std::uint64_t batches_ = 0;
};

}  // namespace clickodds
