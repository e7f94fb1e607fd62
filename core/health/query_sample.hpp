#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "core/base/random.hpp"
#include "core/scoring/batch_query.hpp"

namespace clickodds {

/// A copy of a query's terms.
struct KeptQuery {
  struct Value {
    std::string field;
    std::string value;
    float x = 1;
  };

  std::vector<Value> values;
  bool follows_sibling = false;  ///< The one before it was an item of the same batch.

  /// They expire with it.
  [[nodiscard]] std::vector<Term> terms() const;
};

/// Some of the latest queries: each one of a slow stream, and few of a fast one. Keeping one
/// allocates nothing and waits for nobody. Any thread may call it.
class QuerySample {
 public:
  /// Enough to give a field's share of them to within a tenth.
  static constexpr std::size_t size = 128;
  /// Larger ones are passed over, which bounds the memory.
  static constexpr std::size_t max_bytes = 32 << 10;
  /// A query says nothing of the present after so many seconds.
  static constexpr double lifetime = 600;

  /// Gives seconds. It is called only for a query that is kept.
  using Clock = double (*)();

  explicit QuerySample(Clock clock) : clock_(clock) {}

  // Each caller has a `to_skip` of its own, which starts at 0, so that threads share nothing.
  void offer(std::span<const Term> terms, std::size_t& to_skip) {
    to_skip = to_skip > 0 ? to_skip - 1 : keep(terms, {}, false);
  }
  void offer(const BatchView& batch, std::size_t& to_skip);

  /// Oldest first.
  [[nodiscard]] std::vector<KeptQuery> recent() const;

 private:
  /// It has no initial values, so that pages which are never written cost nothing.
  struct Place {
    double time;
    bool follows_sibling;
    std::size_t used;
    std::array<char, max_bytes> bytes;
  };

  /// Returns how many to skip.
  std::size_t keep(std::span<const Term> own, std::span<const Term> shared, bool follows_sibling);

  Clock clock_;
  mutable std::mutex mutex_;
  std::unique_ptr<std::array<Place, size>> places_ =
      std::make_unique_for_overwrite<std::array<Place, size>>();
  std::uint64_t kept_ = 0;
  double period_start_ = 0;
  std::uint64_t kept_in_period_ = 0;
  Random random_;
};

}  // namespace clickodds
