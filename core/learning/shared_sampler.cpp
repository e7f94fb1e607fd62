#include "core/learning/shared_sampler.hpp"

namespace clickodds {

SharedSampler::Loan SharedSampler::lend() const {
  const std::scoped_lock lock(mutex_);
  return {sampler_, batches_};
}

Sampler SharedSampler::seal(const Loan& loan, bool leads, const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  const bool same_seed = loan.sampler.settings.seed == sampler_.settings.seed;
  const Random random = leads && same_seed ? loan.sampler.random : sampler_.random;
  if (loan.batches == batches_++) {
    sampler_ = loan.sampler;
  } else {  // Another intake has changed it meanwhile.
    sampler_.count(loan.clicks, loan.negatives);
  }
  sampler_.random = random;
  if (batch.new_sampling) sampler_.configure(*batch.new_sampling);
  return sampler_;
}

}  // namespace clickodds
