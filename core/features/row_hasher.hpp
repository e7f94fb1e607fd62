#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/features/event.hpp"
#include "core/features/speller.hpp"

namespace clickodds {

/// Hashes rows of categories that all have the same fields, several values at a time where the
/// processor can. A key is that of `single_key` either way.
class RowHasher {
 public:
  /// It may write this many hashes too many.
  static constexpr std::size_t overrun = 8;
  /// It has given up, because a value `may_be_list`.
  static constexpr std::size_t met_list = SIZE_MAX;

  /// Begins rows whose fields have these seeds.
  void set_seeds(const auto& seeds) {
    seeds_.assign(seeds.begin(), seeds.end());
    const std::size_t padded = seeds_.size() + overrun;
    seeds_.resize(padded);
    keys_.resize(padded);
    sizes_.assign(padded, 0);
  }

  /// Writes the hashes of the names of the terms that are not absent, and returns how many, or
  /// `met_list`.
  std::size_t hash(std::span<const Term> terms, Speller& speller, std::uint32_t* hashes);

  /// Of one of the last terms.
  [[nodiscard]] std::uint64_t key(std::size_t i) const { return keys_[i]; }

 private:
  std::vector<std::uint64_t> seeds_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> sizes_;
};

}  // namespace clickodds
