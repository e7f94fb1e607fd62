#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/random.hpp"
#include "core/features/event.hpp"

namespace clickodds {

/// A copy of an event's or a query's terms that owns their text.
class KeptTerms {
 public:
  explicit KeptTerms(std::span<const Term> terms);
  KeptTerms(const KeptTerms&) = delete;
  KeptTerms& operator=(const KeptTerms&) = delete;

  [[nodiscard]] std::span<const Term> terms() const { return terms_; }

 private:
  std::string text_;
  std::vector<Term> terms_;
};

using TermLists = std::vector<std::shared_ptr<const KeptTerms>>;

/// Some of the latest events or queries: each one of a slow stream, and few of a fast one. Any
/// thread may call it.
class TermSample {
 public:
  /// Enough to give a field's share of them to within a tenth.
  static constexpr std::size_t size = 128;
  /// Larger ones are passed over, which bounds the memory.
  static constexpr std::size_t max_bytes = 32 << 10;

  /// Counts one, and says whether to `keep` it. Threads may lose each other's counts, harmlessly.
  bool wants_next() {
    const std::uint32_t left = to_skip_.load(std::memory_order_relaxed);
    if (left > 0) to_skip_.store(left - 1, std::memory_order_relaxed);
    return left == 0;
  }
  void keep(std::span<const Term> terms, double time);

  /// Those that were kept at that time or later.
  [[nodiscard]] TermLists since(double time) const;

 private:
  struct Entry {
    double time;
    std::shared_ptr<const KeptTerms> terms;
  };

  std::atomic<std::uint32_t> to_skip_ = 0;
  mutable std::mutex mutex_;
  std::deque<Entry> entries_;
  double period_start_ = 0;
  std::uint64_t kept_in_period_ = 0;
  Random random_;
};

}  // namespace clickodds
