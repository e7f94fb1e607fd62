#pragma once

#include <cstdint>
#include <mutex>

#include "core/learning/batch.hpp"

namespace clickodds {

/// The sampler of all the intakes of one model. Each may call it from its own thread.
class SharedSampler {
 public:
  explicit SharedSampler(const Sampler& sampler) : sampler_(sampler) {}

  /// An intake's own copy of the sampler, for one batch.
  struct Loan {
    Sampler sampler;
    std::uint64_t batches = 0;  ///< Those that had been sealed when it was lent.
    std::uint32_t clicks = 0;   ///< What it has passed since.
    std::uint32_t negatives = 0;
  };

  [[nodiscard]] Loan lend() const;
  /// Takes the loan back, carries out the batch's order, and returns the sampler as it then stands.
  /// Only a loan that `leads` moves the stream of draws on.
  Sampler seal(const Loan& loan, bool leads, const Batch& batch);

 private:
  mutable std::mutex mutex_;
  Sampler sampler_;
  std::uint64_t batches_ = 0;
};

}  // namespace clickodds
