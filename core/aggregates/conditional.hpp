#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/aggregates/problem.hpp"
#include "core/base/huge_array.hpp"

namespace clickodds {

/// The log-weights W = μ + yθ that bear on one field i. Given the label and the other fields,
///
///     log P(x_i = a) = W_i(a) + Σ_j W_ij(a, x_j) + constant.
///
/// Each term is stored as a row over a, so the whole conditional is a sum of contiguous rows.
class Conditional {
 public:
  /// Rows are padded to a multiple of this many floats, the widest vector used.
  static constexpr std::size_t lanes = 16;

  /// A table that pairs this field with another.
  struct Link {
    std::size_t table = 0;
    std::size_t other_field = 0;
    std::size_t first_row = 0;
  };

  /// Every pair starts as one that never occurred, until `set` says otherwise.
  Conditional(const FitProblem& problem, std::size_t field);

  [[nodiscard]] std::size_t field() const { return field_; }
  [[nodiscard]] std::size_t values() const { return values_; }
  [[nodiscard]] std::span<const Link> links() const { return links_; }

  /// W_i. Its padding is so low that those lanes are never drawn.
  [[nodiscard]] const float* own_row(std::size_t y) const { return &rows_[y * stride_]; }

  /// W_ij(·, x_j).
  [[nodiscard]] const float* row(const Link& link, std::size_t x_j, std::size_t y) const {
    return &rows_[(link.first_row + 2 * x_j + y) * stride_];
  }

  /// Copies in the μ and θ of each cell of a table that holds this field. Threads may do so for
  /// different tables at once.
  void set(const TargetTable& table, std::span<const float> mu, std::span<const float> theta);

 private:
  std::size_t field_;
  std::size_t values_;
  std::size_t stride_;
  std::vector<Link> links_;
  HugeArray<float> rows_;
};

}  // namespace clickodds
