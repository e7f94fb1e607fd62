#include "core/features/crosses.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/text.hpp"
#include "core/features/event.hpp"

namespace clickodds {

/// False if a field has several runs, because the sender named it twice.
bool Crosses::find_runs(std::span<const Single> singles) {
  runs_.clear();
  for (std::size_t i = 0; i < singles.size(); ++i) {
    if (i == 0 || singles[i].field != singles[i - 1].field) runs_.push_back({i, i});
    ++runs_.back().end;
  }
  bool scattered = false;
  for (const Run run : runs_) scattered |= std::exchange(singles[run.begin].field->marked, true);
  for (const Run run : runs_) singles[run.begin].field->marked = false;
  return !scattered;
}

bool Crosses::plan(std::span<Single> singles) {
  const bool were_grouped = find_runs(singles);
  if (!were_grouped) {
    std::ranges::stable_sort(singles, {}, [](const Single& single) { return single.field->seed; });
    find_runs(singles);
  }
  pairs_.clear();
  if (all_pairs_) {
    for (const Run run : runs_) pairs_.push_back({run, {run.end, singles.size()}});
  } else {
    std::erase_if(runs_, [&](Run run) { return singles[run.begin].field->partners.empty(); });
    for (auto a = runs_.begin(); a != runs_.end(); ++a) {
      const auto& partners = singles[a->begin].field->partners;
      for (auto b = a + 1; b != runs_.end(); ++b) {
        if (std::ranges::binary_search(partners, singles[b->begin].field->seed))
          pairs_.push_back({*a, *b});
      }
    }
  }
  size_ = 0;
  for (const auto [a, b] : pairs_) size_ += (a.end - a.begin) * (b.end - b.begin);
  return were_grouped;
}

Verdict Crosses::check_amounts(const Single* singles) const {
  Verdict verdict;
  for_each(singles, [&](const Single& a, const Single& b) {
    if (verdict || std::abs(double{a.x} * b.x) <= max_magnitude) return;
    verdict = reject(Cause::value, "{} crossed with {} is {} times {}; the limit is {}",
                     excerpt(a.field->name), excerpt(b.field->name), a.x, b.x, max_magnitude);
  });
  return verdict;
}

/// Lists the `operation` on the `number_of` each cross's two singles, eight crosses at a time.
inline void Crosses::combine(std::span<const Single> singles, std::uint32_t* out, auto number_of,
                             auto operation) {
  using Eight = std::uint32_t __attribute__((vector_size(overrun * sizeof *out)));
  if (numbers_.size() < singles.size() + overrun) numbers_.resize(singles.size() + overrun);
  std::uint32_t* const numbers = numbers_.data();
  std::ranges::transform(singles, numbers, number_of);
  for (const auto [a, b] : pairs_) {
    for (std::size_t i = a.begin; i < a.end; ++i, out += b.end - b.begin) {
      for (std::size_t j = b.begin; j < b.end; j += overrun) {
        Eight eight;
        std::memcpy(&eight, &numbers[j], sizeof eight);
        eight = operation(eight, numbers[i]);
        std::memcpy(out + (j - b.begin), &eight, sizeof eight);
      }
    }
  }
}

/// As `cross_id` gives them.
CLICKODDS_CLONED void Crosses::list_fields(std::span<const Single> singles, FieldId* out) {
  combine(singles, out, [](const Single& one) { return hash_of(one.field->seed); }, std::plus());
}

/// As `cross_key` gives them.
CLICKODDS_CLONED void Crosses::list_hashes(std::span<const Single> singles, std::uint32_t* out) {
  const auto factor_of = [](const Single& one) { return static_cast<std::uint32_t>(one.key | 1); };
  combine(singles, out, factor_of, std::multiplies());
}

}  // namespace clickodds
