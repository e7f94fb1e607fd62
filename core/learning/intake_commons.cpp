#include "core/learning/intake_commons.hpp"

#include <utility>

namespace clickodds {

IntakeCommons::Loan IntakeCommons::lend() const {
  const std::scoped_lock lock(mutex_);
  return {sampler_, batches_};
}

void IntakeCommons::name(Encoder& encoder, bool click, std::uint64_t serial) {
  if (!will_name(click, serial)) return;
  const std::scoped_lock lock(mutex_);
  namer_.add_new(encoder, click, serial, new_names_);
  if (names_all_ != namer_.names_all()) names_all_ = namer_.names_all();
}

Sampler IntakeCommons::seal(const Loan& loan, bool leads, Batch& batch) {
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
  std::swap(batch.names, new_names_);
  return sampler_;
}

std::vector<std::string> IntakeCommons::take_continuous_fields() {
  const std::scoped_lock lock(mutex_);
  return namer_.take_continuous_fields();
}

}  // namespace clickodds
