#include "core/model/interactions_rule.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/base/cloned.hpp"
#include "core/base/logistic.hpp"
#include "core/base/random.hpp"

namespace clickodds {
namespace {

using Eight = Sixteen::Eight;

/// AdaGrad's step is rate g / sqrt(floor + the sum of g^2), so the floor damps the first ones.
struct Steps {
  float rate;
  float floor;
};

// These were chosen by the served loss on eight real logs, where the optimum is flat. A term that
// they do not suit loses its share.
constexpr Steps vector_steps{0.35F, 0.015F};
constexpr Steps pair_weights_steps{0.5F, 0.01F};
constexpr Steps hidden_steps{0.028F, 0.1F};
constexpr Steps output_steps{0.007F, 1};
// Deviations to start from. Nothing is learned from zeros, since each gradient is a product.
constexpr float first_vector = 0.075F;
constexpr float first_hidden = 0.17F;
/// Every hidden unit starts switched on, so the network begins as a linear one, which takes the
/// fewest clicks to learn. The outputs alternate in sign, so that this adds nothing to the logit.
constexpr float first_hidden_bias = 2.2F;
constexpr Eight first_outputs = Eight{-1, 1, -1, 1, -1, 1, -1, 1} * 0.2F;
/// So that steps never die away, and a model that has run for a year can still change.
constexpr float most_squares = 3000;

/// Uniform, with this standard deviation, and the same for the same seed on every machine.
Sixteen random_sixteen(std::uint64_t seed, float deviation) {
  Random random = Random::seeded(seed);
  Sixteen numbers{};
  for (std::size_t i = 0; i < 16; i += 4) {
    const std::uint64_t bits = random.next();
    for (std::size_t k = 0; k < 4; ++k)
      numbers.set(i + k, static_cast<std::int16_t>(bits >> 16 * k));
  }
  return numbers * (deviation * std::numbers::sqrt3_v<float> / 32768);
}

/// x -= rate g / sqrt(floor + squares), once g^2 has been added to the squares. No step is larger
/// than the rate, whatever g is. The root is good to 0.2%, by one step of Newton's method from a
/// guess made of the bits: that is several times quicker, and the same on every processor.
void adagrad(Eight& x, Eight& squares, const Eight& g, Steps steps) {
  using Bits = std::int32_t __attribute__((vector_size(sizeof(Eight))));
  const auto [rate, floor] = steps;
  const Eight sum = squares + g * g;
  squares = sum < most_squares ? sum : most_squares;
  const Eight total = sum + floor;
  const auto guess = reinterpret_cast<Eight>(0x5f375a86 - (reinterpret_cast<Bits>(total) >> 1));
  x -= g * guess * (1.5F * rate - 0.5F * rate * total * guess * guess);
}

void adagrad(Sixteen& x, Sixteen& squares, const Sixteen& g, Steps steps) {
  adagrad(x.low, squares.low, g.low, steps);
  adagrad(x.high, squares.high, g.high, steps);
}

}  // namespace

void InteractionsRule::learn(Interactions& model, const Pass& pass, const Features& features,
                             const Target& target) {
  if (features.fields.empty()) return;
  // A very heavy event would otherwise fill the sums of squares, and stop its features for good.
  const double weight = std::min(target.weight / target.unit, 1e3);
  const double y = target.label ? 1 : 0;
  const double z = pass.linear_logit_ + target.offset;
  const double q = sigmoid(z + pass.pairs_);
  const auto pairs_error = static_cast<float>(weight * (q - y));
  const auto network_error = static_cast<float>(
      weight * (sigmoid(z + pass.pairs_share_ * pass.pairs_ + pass.network_) - y));
  meet_fields(model.fields, features);
  learn_vectors(model, pass, features, pairs_error, static_cast<float>(weight * q * (1 - q)));
  learn_pair_weights(model.fields, pass, pairs_error);
  learn_network(model.fields, pass, network_error);
}

/// Numbers the fields that are new, which take part from the next event on.
void InteractionsRule::meet_fields(FieldParameters& known, const Features& features) {
  const auto randomize = [&](std::size_t first, std::size_t count) {
    for (std::size_t i = first; i < first + count; ++i)
      known.hidden[i] = random_sixteen(~i, first_hidden);
  };
  std::uint64_t present = 0;
  for (std::size_t i = 0, number = SIZE_MAX; i < features.singles; ++i) {
    number = known.number_of(features.fields[i], number + 1);
    if (number == FieldParameters::max_fields) continue;
    present |= std::uint64_t{1} << number;
    if (number < known.field_count) continue;
    known.fields[known.field_count++] = features.fields[i];
    for (std::size_t other = 0; other < number; ++other)
      known.pair[number][other] = known.pair[other][number] = 1;
    randomize(FieldParameters::inputs_of_event + FieldParameters::inputs_of_field * number,
              FieldParameters::inputs_of_field);
    if (number == 0) {
      randomize(0, FieldParameters::inputs_of_event);
      known.hidden[0] += {Eight{} + first_hidden_bias, Eight{} + first_hidden_bias};
      known.output = {first_outputs, first_outputs};
    }
  }
  const auto count = static_cast<float>(std::max(std::popcount(present), 1));
  known.typical_count += known.typical_count == 0 ? count : (count - known.typical_count) / 1024;
}

CLICKODDS_CLONED void InteractionsRule::learn_vectors(Interactions& model, const Pass& pass,
                                                      const Features& features, float error,
                                                      float information) {
  // A vector meets F others, so 1 / sqrt(F) keeps the term's size whatever the number of fields.
  const float scale = 1 / std::sqrt(model.fields.typical_count);
  const float deviation = first_vector * scale;
  const float rate = vector_steps.rate * scale;
  for (std::size_t i = 0; i < pass.members_.size(); ++i) {
    const auto [place, x] = pass.members_[i];
    if (place == Pass::left_out) continue;
    Embedding& row = model.row(features.hashes[i]);
    if (!row.used()) {
      row = {random_sixteen(features.hashes[i], deviation)};
      row.set(Embedding::gradients, vector_steps.floor);
      row.set(Embedding::information, 0);
    }
    const Pass::Field& field = pass.fields_[place];
    const Sixteen g = field.pull * (error * x / field.values);
    const float sum = row[Embedding::gradients] + (g * g).sum();
    const float seen = row[Embedding::information] + information;
    row -= g * (rate / std::sqrt(sum));
    row.set(Embedding::gradients, std::min(sum, most_squares));
    row.set(Embedding::information, seen);
  }
}

/// The gradient of R[i][j] is the error times <v[i], v[j]>. With the vectors as columns, eight of
/// those are one sum of products.
CLICKODDS_CLONED void InteractionsRule::learn_pair_weights(FieldParameters& known, const Pass& pass,
                                                           float error) {
  constexpr std::size_t blocks = FieldParameters::max_fields / 8;
  const std::size_t used_blocks = (known.field_count + 7) / 8;
  Eight columns[blocks][Embedding::dimensions];  // A std::array would lose Eight's alignment.
  std::memset(columns, 0, used_blocks * sizeof columns[0]);
  for (const Pass::Field& field : pass.fields()) {
    for (std::size_t d = 0; d < Embedding::dimensions; ++d)
      columns[field.number / 8][d][field.number % 8] = field.v[d];
  }
  for (const Pass::Field& field : pass.fields()) {
    const std::size_t i = field.number;
    for (std::size_t block = 0; block < used_blocks; ++block) {
      Eight even{};
      Eight odd{};
#pragma GCC unroll 7
      for (std::size_t d = 0; d < Embedding::dimensions; d += 2) {
        even += columns[block][d] * field.v[d];
        odd += columns[block][d + 1] * field.v[d + 1];
      }
      adagrad(reinterpret_cast<Eight&>(known.pair[i][8 * block]),
              reinterpret_cast<Eight&>(squares.pair[i][8 * block]), (even + odd) * error,
              pair_weights_steps);
    }
    known.pair[i][i] = 0;
  }
}

CLICKODDS_CLONED void InteractionsRule::learn_network(FieldParameters& known, const Pass& pass,
                                                      float error) {
  const Sixteen pushed = known.output * error;
  const Sixteen back = {pass.hidden_.low > 0 ? pushed.low : 0,
                        pass.hidden_.high > 0 ? pushed.high : 0};
  adagrad(known.output, squares.output, pass.hidden_ * error, output_steps);
  const auto learn_inputs = [&](std::size_t first, const auto& inputs) {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      adagrad(known.hidden[first + k], squares.hidden[first + k], back * inputs[k], hidden_steps);
    }
  };
  learn_inputs(0, pass.inputs_);
  for (const Pass::Field& field : pass.fields()) {
    learn_inputs(FieldParameters::inputs_of_event + FieldParameters::inputs_of_field * field.number,
                 field.inputs);
  }
}

}  // namespace clickodds
