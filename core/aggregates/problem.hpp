#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/aggregates/tables.hpp"

namespace clickodds {

/// A value's number within its field. Narrow, so that the chains stay in cache.
using ValueIndex = std::uint16_t;

/// A cell that has parameters, and the counts that they are to reproduce.
struct TargetCell {
  ValueIndex a = 0;
  ValueIndex b = 0;
  float count = 0;
  float positives = 0;
  float likely_count = 0;  ///< `count`, or a positive guess where noise drowns it.
  /// False for a pair with an absent value. Its θ stays 0, as a model has no such cross.
  bool scores = true;
};

struct TargetTable {
  FieldPair fields;
  std::size_t columns = 1;
  /// With exact counts, a pair that never occurred has no parameters and is not listed.
  std::vector<TargetCell> cells;
  std::vector<std::uint32_t> slots;

  /// The index of (a, b) in `cells`, or `cells.size()` if it is not listed.
  [[nodiscard]] std::uint32_t slot(std::size_t a, std::size_t b) const {
    return slots[a * columns + b];
  }
};

/// Count tables made ready for fitting: folds added up, missing single-field tables derived from
/// the pairs, and noisy tables made to agree with each other.
struct FitProblem {
  /// `cell_sigma` is the noise on each cell of each fold.
  FitProblem(const CountTables& source, double cell_sigma, FoldChoice folds = {});

  [[nodiscard]] std::size_t fields() const { return sizes.size(); }
  [[nodiscard]] std::size_t cells() const;
  [[nodiscard]] double rate() const { return total.positives / total.count; }

  std::vector<std::size_t> sizes;   ///< Each field's number of values.
  std::vector<TargetTable> tables;  ///< Table i < fields() is field i alone. The pairs follow.
  CellCounts total;
  double sigma = 0;  ///< The noise on each cell, now that the folds are added.
};

}  // namespace clickodds
