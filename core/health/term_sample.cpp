#include "core/health/term_sample.hpp"

#include <algorithm>

namespace clickodds {
namespace {

std::size_t text_size_of(std::span<const Term> terms) {
  std::size_t bytes = 0;
  for (const Term& term : terms) bytes += term.field.size() + term.value.size();
  return bytes;
}

}  // namespace

KeptTerms::KeptTerms(std::span<const Term> terms) {
  text_.reserve(text_size_of(terms));  // So it never moves.
  terms_.reserve(terms.size());
  const auto copy = [this](std::string_view text) {
    text_ += text;
    return std::string_view(text_).substr(text_.size() - text.size());
  };
  for (const Term& term : terms) {
    if (term.x != 0) terms_.push_back({copy(term.field), copy(term.value), term.x});
  }
}

void TermSample::keep(std::span<const Term> terms, double time) {
  // The more have been kept in this second, the more are skipped, so a stream of n a second has
  // about 2 sqrt(n) copied. The skips are random, since senders may take turns.
  constexpr double period_seconds = 1;
  const std::scoped_lock lock(mutex_);
  if (std::abs(time - period_start_) > period_seconds) {
    period_start_ = time;
    kept_in_period_ = 0;
  }
  to_skip_ = static_cast<std::uint32_t>(random_.next() % ++kept_in_period_);
  if (terms.size_bytes() + text_size_of(terms) > max_bytes) return;
  if (entries_.size() == size) entries_.pop_front();
  entries_.push_back({time, std::make_shared<const KeptTerms>(terms)});
}

TermLists TermSample::since(double time) const {
  TermLists lists;
  const std::scoped_lock lock(mutex_);
  for (const Entry& entry : entries_) {
    if (entry.time >= time) lists.push_back(entry.terms);
  }
  return lists;
}

}  // namespace clickodds
