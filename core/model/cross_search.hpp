#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/model/optimizer.hpp"
#include "core/model/weights.hpp"

namespace clickodds {

class Model;

/// Chooses a model's crosses. Some pairs of fields are on trial at a time, beside those that have
/// been chosen. Each learns a weight x for each of its values from what the model gets wrong
/// without that pair, in a small table that is never served. With x as it was a label delay
/// earlier, q what was served, and h the mean of q (1 - q) and (y - q)^2:
///
///     s = the sum of (y - q) x        n = the sum of h x^2
///
/// s / sqrt(n) is a standard normal if the pair does not matter, and s^2 / 2n is the loss that it
/// saves at the best scale. So a pair that only remembers the last few events gains nothing.
struct CrossSearch {
  /// Files hold the bytes of these two as they are. Time is counted in information, which is about
  /// a number of clicks.
  struct Pair {
    FieldId id;                          ///< The cross's.
    std::array<FieldNumber, 2> parents;  ///< Their ids add up to that.
    std::uint32_t salt;
    FieldNumber chosen = 0;  ///< The cross's number, or 0 while it is on trial.
    /// Half label delays, until it has an x that is old enough. Its time begins then.
    std::uint16_t waits = 2;
    float age = 0;
    // Fading sums:
    float s = 0;
    float n = 0;
    float information = 0;

    /// The loss that it saves for each unit of information.
    [[nodiscard]] float gain() const {
      return s > 0 && information > 0 ? s * s / (2 * n * information) : 0;
    }
    [[nodiscard]] float deviations() const { return n > 0 ? s / std::sqrt(n) : 0; }
    void fade(float kept) {
      s *= kept;
      n *= kept;
      information *= kept;
    }
  };
  struct Cell {
    std::uint16_t tag;
    std::uint8_t claim;   ///< As an Owner's.
    std::uint8_t period;  ///< That in which `earlier` was taken.
    float evidence;
    float information;
    float earlier;  ///< Its x.
  };
  /// Of the linear model.
  struct Logit {
    double now = 0;
    double as_served = 0;
  };

  explicit CrossSearch(std::uint32_t bits)
      : cells(std::size_t{1} << (std::clamp<std::uint32_t>(bits, 20, 26) - 4)) {}

  std::vector<Pair> pairs;
  std::vector<Cell> cells;
  /// What the last events' logits have all been off by. No interaction is to follow that.
  Logit level;
  std::uint64_t tried = 0;  ///< How far it has gone through the pairs, again and again.
  std::uint8_t period = 0;  ///< Counts halves of the label delay.
  double into_period = 0;
  double past_now = 0;  ///< The Past's, at the last event.
  double since_review = 0;

  /// Moves on by this part of a label delay.
  void pass(double delays);
  /// Call before the model learns the event. `lookup` must be of these features.
  void observe(const Weights& weights, const Features& features, FieldLookup& lookup, Logit z,
               const Target& target);
  /// Now and then it chooses a pair, drops one, or puts others on trial.
  void review(Model& model);
  /// Forgets the pairs that have lost a field or their cross, or that have been named.
  void follow(const FieldTable& table);

 private:
  Cell* take_cell(std::uint32_t hash);
  void drop_a_pair(Model& model, float least);
  void choose_a_pair(Model& model, std::size_t most);
  void renew_trials(const FieldTable& table, const std::vector<FieldNumber>& fields);

  std::vector<std::uint32_t> hashes_;  ///< Of the event in hand, for each pair. 0 if it is absent.
  std::vector<float> parts_;           ///< What each chosen cross adds to its logit, by number.
};

}  // namespace clickodds
