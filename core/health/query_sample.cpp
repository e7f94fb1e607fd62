#include "core/health/query_sample.hpp"

#include <algorithm>
#include <cstring>

namespace clickodds {
namespace {

/// Its field and its value follow.
struct KeptHead {
  std::uint16_t field_size;
  std::uint16_t value_size;
  float x;
};

bool fits_in(std::size_t room, std::span<const Term> own, std::span<const Term> shared) {
  std::size_t bytes = (own.size() + shared.size()) * sizeof(Term);
  for (const std::span terms : {own, shared}) {
    for (std::size_t i = 0; i < terms.size() && bytes <= room; ++i)
      bytes += terms[i].field.size() + terms[i].value.size();
  }
  return bytes <= room;
}

}  // namespace

std::vector<Term> KeptQuery::terms() const {
  std::vector<Term> all;
  all.reserve(values.size());
  for (const auto& [field, value, x] : values) all.push_back({field, value, x});
  return all;
}

void QuerySample::offer(const BatchView& batch, std::size_t& to_skip) {
  // Copying costs as much as a batch's shared part is long, so few items of one are kept.
  constexpr std::size_t most_kept = 32;
  std::size_t i = to_skip;
  for (bool is_first = true; i < batch.size; is_first = false)
    i += 1 + std::max(keep(batch.item_at(i), batch.shared, !is_first), batch.size / most_kept);
  to_skip = i - batch.size;
}

std::size_t QuerySample::keep(std::span<const Term> own, std::span<const Term> shared,
                              bool follows_sibling) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return size;
  const double time = clock_();
  if (fits_in(max_bytes, own, shared)) {
    Place& place = (*places_)[kept_++ % size];
    char* out = place.bytes.data();
    const auto put = [&](const Term& term) {
      if (term.x == 0) return;
      const KeptHead head{static_cast<std::uint16_t>(term.field.size()),
                          static_cast<std::uint16_t>(term.value.size()), term.x};
      std::memcpy(out, &head, sizeof head);
      out = std::ranges::copy(term.value, std::ranges::copy(term.field, out + sizeof head).out).out;
    };
    std::ranges::for_each(own, put);
    for (const Term& term : shared) {
      if (std::ranges::find(own, term.field, &Term::field) == own.end()) put(term);
    }
    place.time = time;
    place.follows_sibling = follows_sibling;
    place.used = out - place.bytes.data();
  }
  // The more have been kept in this second, the more are skipped, so a stream of n a second has
  // about 2 sqrt(n) copied. The skips are random, since senders may take turns.
  constexpr double period_seconds = 1;
  if (std::abs(time - period_start_) > period_seconds) {
    period_start_ = time;
    kept_in_period_ = 0;
  }
  return random_.next() % ++kept_in_period_;
}

std::vector<KeptQuery> QuerySample::recent() const {
  std::vector<KeptQuery> queries;
  const double oldest = clock_() - lifetime;
  const std::scoped_lock lock(mutex_);
  for (std::uint64_t i = kept_ - std::min<std::uint64_t>(kept_, size); i < kept_; ++i) {
    const Place& place = (*places_)[i % size];
    if (place.time < oldest) continue;
    KeptQuery& query = queries.emplace_back(KeptQuery{.follows_sibling = place.follows_sibling});
    for (std::string_view rest(place.bytes.data(), place.used); !rest.empty();) {
      KeptHead head{};
      std::memcpy(&head, rest.data(), sizeof head);
      rest.remove_prefix(sizeof head);
      query.values.push_back({std::string(rest.substr(0, head.field_size)),
                              std::string(rest.substr(head.field_size, head.value_size)), head.x});
      rest.remove_prefix(head.field_size + head.value_size);
    }
  }
  return queries;
}

}  // namespace clickodds
