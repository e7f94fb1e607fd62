#include "core/model/listing.hpp"

#include "core/features/keys.hpp"

namespace clickodds {

Listing::Listing(const Weights& weights, const FeatureSettings& settings)
    : bias_(weights.mix.bias()), absent_(weights.fields->size()) {
  const FieldTable& fields = *weights.fields;
  const auto as_served = [&](Lanes weight) { return weights.mix.of_lanes(widen(weight)); };
  const auto move_into_bias = [&](FieldNumber n, double of_presence) {
    bias_ += of_presence;
    absent_[n] = absent_[n].value_or(0) - of_presence;
  };
  for (std::size_t n = FieldTable::first_own; n < fields.size(); ++n) {
    if (fields[n].expected != 0) absent_[n] = as_served(weights.absent(n).weight);
    const double mean = as_served(fields.prior(n).mean);
    const bool can_be_there = fields[n].id != no_field && fields[n].training_only == 0;
    if (absent_[n] || (mean != 0 && can_be_there)) move_into_bias(n, mean);
  }
  for (const std::string& name : settings.numeric) {
    const FieldNumber n = fields.number_of(field_id(name), false);
    if (n < FieldTable::first_own || fields[n].training_only != 0) continue;
    const std::uint32_t hash = hash_of(single_key(name, ""));
    const double at_zero = -weights.weight(hash, n) * weights.range_of(hash).origin();
    if (at_zero != 0) move_into_bias(n, at_zero);
  }
}

}  // namespace clickodds
