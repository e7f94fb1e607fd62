#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/keys.hpp"

namespace clickodds {

/// The pairs of an event's singles that the settings cross. A plan is by places, so it holds for
/// any singles that have the same fields in the same order.
class Crosses {
 public:
  /// A list may be written this many places too far.
  static constexpr std::size_t overrun = 8;

  /// Without `all_pairs`, a field is crossed with its partners.
  explicit Crosses(bool all_pairs) : all_pairs_(all_pairs) {}

  /// It first puts each field's singles side by side, and says whether they were so already.
  bool plan(std::span<Single> singles);
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Calls `visit(a, b)` for each cross, in the order of the lists.
  void for_each(const Single* singles, auto visit) const {
    for (const auto [a, b] : pairs_) {
      for (std::size_t i = a.begin; i < a.end; ++i) {
        for (std::size_t j = b.begin; j < b.end; ++j) visit(singles[i], singles[j]);
      }
    }
  }

  [[nodiscard]] Verdict check_amounts(const Single* singles) const;
  void list_fields(std::span<const Single> singles, FieldId* out);
  void list_hashes(std::span<const Single> singles, std::uint32_t* out);

 private:
  /// Some singles that lie side by side.
  struct Run {
    std::size_t begin;
    std::size_t end;
  };
  /// Each of `a` is crossed with each of `b`.
  struct RunPair {
    Run a;
    Run b;
  };

  bool find_runs(std::span<const Single> singles);
  void combine(std::span<const Single> singles, std::uint32_t* out, auto number_of, auto operation);

  bool all_pairs_;
  std::vector<Run> runs_;  ///< Each is of one field.
  std::vector<RunPair> pairs_;
  std::size_t size_ = 0;
  std::vector<std::uint32_t> numbers_;  ///< Scratch.
};

}  // namespace clickodds
