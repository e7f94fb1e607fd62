#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/huge_array.hpp"
#include "core/features/features.hpp"

// Two terms that learn what a linear model cannot. Over the F fields of an event:
//
//     pairs   = the sum over i < j of R[i][j] <v[i], v[j]>
//     network = one hidden layer of 16 ReLUs, over what the model knows of each field
//
// The first is a field-weighted factorization machine (Pan et al. 2018). v[i] is the mean of the
// vectors of the field's values. The network's inputs are 1, the linear logit and the pairs' term,
// and for each field its weight, how little has been seen of its value, and its part of the pairs.

namespace clickodds {

class FieldLookup;
struct Weights;

/// Sixteen numbers, a cache line, whose arithmetic the compiler turns into vector instructions.
struct alignas(64) Sixteen {
  using Eight = float __attribute__((vector_size(32), aligned(32)));
  Eight low;
  Eight high;

  float operator[](std::size_t i) const { return i < 8 ? low[i] : high[i - 8]; }
  void set(std::size_t i, float x) {
    Eight& half = i < 8 ? low : high;
    half[i % 8] = x;
  }

  Sixteen& operator+=(const Sixteen& b) { return *this = {low + b.low, high + b.high}; }
  Sixteen& operator-=(const Sixteen& b) { return *this = {low - b.low, high - b.high}; }
  Sixteen operator*(const Sixteen& b) const { return {low * b.low, high * b.high}; }
  Sixteen operator*(float x) const { return {low * x, high * x}; }

  [[nodiscard]] float sum() const {
    const Eight s = low + high;
    return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]));
  }
};

/// A feature's vector, and in the last two places what learning keeps beside it, so that one cache
/// miss fetches all of it.
struct Embedding : Sixteen {
  static constexpr std::size_t dimensions = 14;
  static constexpr std::size_t gradients = 14;    ///< The sum of their squares; 0 until it is used.
  static constexpr std::size_t information = 15;  ///< Seen for its value.

  [[nodiscard]] bool used() const { return (*this)[gradients] != 0; }
  [[nodiscard]] Sixteen vector() const { return {low, high * Eight{1, 1, 1, 1, 1, 1, 0, 0}}; }
};

/// The parameters that belong to fields and not to their values.
struct FieldParameters {
  /// Later fields have their weights, but no part in the interactions.
  static constexpr std::size_t max_fields = 64;
  static constexpr std::size_t inputs_of_event = 3;
  static constexpr std::size_t inputs_of_field = 3;
  using PerField = std::array<float, max_fields>;

  alignas(64) std::array<PerField, max_fields> pair;  ///< R: symmetric, with a diagonal of 0.
  std::array<Sixteen, inputs_of_event + inputs_of_field * max_fields> hidden;  ///< For each input.
  Sixteen output;
  std::array<std::uint32_t, max_fields> fields;  ///< The hashes of their names, as first learned.
  std::uint32_t field_count;
  float typical_count;  ///< Of the fields of an event. It sets the scale of steps and inputs.
  std::array<std::uint32_t, 14>
      unused;  ///< So that files, which hold these bytes, have no padding.

  /// A field's number, or `field_count` for one that is not known. It is most likely `guess`.
  [[nodiscard]] std::size_t number_of(std::uint32_t field, std::size_t guess) const;
  /// The hidden layer's weights for each input of this field.
  [[nodiscard]] const Sixteen* hidden_of(std::size_t number) const {
    return &hidden[inputs_of_event + inputs_of_field * number];
  }
};

struct InteractionsUpdate {
  std::vector<FieldParameters> fields;  ///< Exactly one, which is too large for the stack.
  std::vector<std::uint32_t> indexes;
  std::vector<Embedding> rows;

  [[nodiscard]] bool fits(std::size_t table_size) const;
};

/// The parameters of both terms. They take 16 bytes for each slot of the weight table, and 29 KiB.
class Interactions {
 public:
  static constexpr std::uint32_t slots_per_row = 4;

  explicit Interactions(std::uint32_t bits)
      : shift_(32 - bits), rows_((std::size_t{1} << bits) / slots_per_row) {}

  FieldParameters fields{};

  [[nodiscard]] const Embedding& row(std::uint32_t hash) const {
    return rows_[(hash >> shift_) / slots_per_row];
  }
  Embedding& row(std::uint32_t hash) { return rows_[(hash >> shift_) / slots_per_row]; }
  [[nodiscard]] std::span<const Embedding> rows() const { return rows_.span(); }
  std::span<Embedding> rows() { return rows_.span(); }
  void prefetch(const Features& features) const;

  /// The rows of these slots of the weight table, and the fields' parameters.
  [[nodiscard]] InteractionsUpdate update_for(std::span<const std::uint32_t> slots) const;
  void apply(const InteractionsUpdate& update);
  /// Whether this is the first slot of a row that is not as in `base`, or as unused without one.
  [[nodiscard]] bool starts_differing_row(std::uint32_t slot, const Interactions* base) const;

 private:
  std::uint32_t shift_;
  HugeArray<Embedding> rows_;
};

/// The work on one event's interactions, or on those of a batch's item: see SharedPass.
class Pass {
 public:
  /// Bounds that no sound model reaches, and that keep a broken term from deciding p.
  static constexpr float widest_pairs = 10;
  static constexpr float widest_network = 5;

  struct Field {
    Sixteen v;
    Sixteen pull;  ///< The sum over the other fields j of R[i][j] v[j].
    std::uint32_t number;
    float values;  ///< How many it has.
    std::array<float, FieldParameters::inputs_of_field> inputs;

    /// Member by member: GCC zeroes a whole one with a string instruction, which is slow to start.
    void begin(std::size_t field_number) {
      v = pull = Sixteen{};
      number = static_cast<std::uint32_t>(field_number);
      values = 0;
      inputs = {};
    }
  };
  /// What `start` made of one single feature.
  struct Member {
    std::uint8_t field;  ///< Its place in `fields`, or `left_out`.
    float x;             ///< From -1 to 1, or nearly.
  };
  static constexpr std::uint8_t left_out = UINT8_MAX;

  /// `taken` has a bit for the number of each field that is dealt with elsewhere.
  void start(const Weights& weights, const Features& features, const FieldLookup& lookup,
             std::uint64_t taken = 0);
  /// Works out both terms, given the linear model's logit.
  void finish(const Weights& weights, double linear_logit);

  [[nodiscard]] float pairs() const { return pairs_; }
  [[nodiscard]] float network() const { return network_; }
  [[nodiscard]] std::span<const Field> fields() const { return {fields_.data(), count_}; }

 private:
  friend class InteractionsRule;
  friend class SharedPass;

  std::array<Field, FieldParameters::max_fields> fields_;
  std::size_t count_ = 0;
  // Sums over all but these fields' own parts of the pairs:
  Sixteen hidden_sums_{};
  Sixteen twice_pairs_{};
  std::vector<Member> members_;

  double linear_logit_ = 0;
  double pairs_share_ = 0;
  std::array<float, FieldParameters::inputs_of_event> inputs_{};
  Sixteen hidden_{};
  float pairs_ = 0;
  float network_ = 0;
};

/// Does the work that depends only on a batch's shared fields once. A shared field s has the part
/// <v[s], pull[s]> of the pairs, and each field j of an item adds R[s][j] <v[s], v[j]> to that. So
/// what all those parts give the hidden layer is linear in v[j], unless one reaches its bound.
class SharedPass {
 public:
  void start(const Weights& weights, const Features& features, const FieldLookup& lookup);
  /// Starts the item's pass, as if the item had the shared fields too.
  void start_item(Pass& item, const Weights& weights, const Features& own,
                  const FieldLookup& lookup);

 private:
  /// What the shared fields are to one field of the items.
  struct Bond {
    Sixteen pull;
    std::array<Sixteen, Embedding::dimensions> hidden;  ///< For a unit of each number of its v.
    float reach;  ///< The largest square of the length of R[s][j] v[s].
  };

  const Bond& bond_with(std::size_t number, const FieldParameters& known);
  [[nodiscard]] Sixteen from_bounded_parts(const Pass& item, const FieldParameters& known) const;

  Pass pass_;
  std::uint64_t taken_ = 0;   ///< A bit for the number of each shared field,
  std::uint64_t bonded_ = 0;  ///< and for each bond that has been worked out.
  Sixteen from_parts_{};      ///< What the hidden layer gets from their parts without an item.
  Sixteen twice_pairs_{};
  float room_ = 0;  ///< The least that lies between such a part and its bound.
  std::array<Bond, FieldParameters::max_fields> bonds_;
};

}  // namespace clickodds
