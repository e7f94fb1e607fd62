#include "core/features/encoder.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/features/values.hpp"

namespace clickodds {
namespace {

/// Applies --bucket or --numeric. A bucketed field keeps words, such as `?`, as categories,
/// and lacks a value that is NaN.
Verdict read_number(Single& single) {
  const Field& field = *single.field;
  const std::string_view text = single.value;
  const auto number = text.empty() ? std::exchange(single.x, 1.0F) : parse_number(text);
  if (!number) {
    if (field.kind == Field::Kind::bucket) return {};
    return reject(Cause::value, "{} is --numeric, so it must be a number, not {}",
                  excerpt(field.name), excerpt(text));
  }
  if (field.kind == Field::Kind::bucket) {
    if (std::isnan(*number) || single.x == 0) single.field = nullptr;
    single.value = bucket_name(*number);
    return {};
  }
  if (!(std::abs(*number * single.x) <= max_magnitude)) {
    return reject(Cause::value, "{} must be a finite number of at most {}, not {}",
                  excerpt(field.name), max_magnitude, excerpt(text));
  }
  single.value = {};
  single.x = static_cast<float>(*number * single.x);
  return {};
}

/// So many terms, twice over for a vocabulary, stay within the limit with all of their pairs.
constexpr std::size_t most_terms_to_cross = 445;
static_assert(most_terms_to_cross * (most_terms_to_cross + 3) / 2 <= max_features);

Verdict too_many_features(std::size_t count) {
  return reject(Cause::limit, "the event has {} features, crosses included; the limit is {}", count,
                max_features);
}

bool is_same_view(std::string_view a, std::string_view b) {
  return a.data() == b.data() && a.size() == b.size();
}

constexpr std::size_t overrun = std::max(RowHasher::overrun, Crosses::overrun);
/// In place of the x of a term that gives no feature.
constexpr float gap = NAN;

/// Buffers only grow, so that an event pays for neither an allocation nor a zero-fill.
template <class T>
void grow_to(std::vector<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

}  // namespace

Encoder::Encoder(FeatureSettings settings, const NameSet& trained)
    : fields_(std::move(settings), trained),
      speller_(this->settings().spelling.by_value),
      takes_any_value_(this->settings().numeric.empty() && this->settings().vocabularies.empty() &&
                       !this->settings().crossed()),
      safe_bytes_(takes_any_value_                   ? 2 * max_features
                  : this->settings().numeric.empty() ? 2 * most_terms_to_cross
                                                     : 0) {}

bool Encoder::surely_accepts(std::span<const Term> terms) const {
  if (takes_any_value_) return terms.size() <= max_features;
  const auto is_safe = [](const Term& term) {
    return std::abs(term.x) <= safe_amount && !may_be_list(term.value);
  };
  return settings().numeric.empty() && terms.size() <= most_terms_to_cross &&
         std::ranges::all_of(terms, is_safe);
}

Verdict Encoder::resolve(std::span<const Term> terms, const Layout& layout) {
  if (terms.size() > max_features) return too_many_features(terms.size());
  speller_.clear();
  const bool same_fields = find_fields(terms, layout);
  in_place_ = true;
  Verdict verdict = hash_singles(terms, /*may_split=*/true);
  repeats_fields_ = same_fields && in_place_;
  if (!verdict && !repeats_fields_) verdict = plan_features();
  if (!verdict && valued_ && crosses_.size() != 0)
    verdict = crosses_.check_amounts(singles().data());
  if (verdict) in_place_ = false;
  return verdict;
}

/// True if it had nothing to do, because the last terms have left all that in place.
bool Encoder::find_fields(std::span<const Term> terms, const Layout& layout) {
  const bool same_layout = layout.id != 0 && layout.id == layout_id_;
  if (same_layout && in_place_ && terms.size() == size_ && same_ids(layout.columns, columns_))
    return true;
  if (fields_.forget_if_full() || !same_layout) by_column_.clear();
  layout_id_ = layout.id;
  columns_.assign(layout.columns.begin(), layout.columns.end());
  grow_to(by_column_, terms.size());
  make_room(terms.size());

  Field** const fields = term_fields_.data();
  std::uint64_t* const seeds = seeds_.data();
  FieldId* const ids = store_.fields.data();
  const std::span numbers = layout.columns;
  std::span columns = by_column_;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t number = numbers.empty() ? i : numbers[i];
    if (number >= columns.size()) [[unlikely]] {
      by_column_.resize(number + 1);
      columns = by_column_;
    }
    Column& column = columns[number];
    if (column.field == nullptr) {
      Field& before = i == 0 ? fields_.origin() : *fields[i - 1];
      // A name that was sent once for many values may be long, so it is also read once.
      const bool goes_on = i > 0 && is_same_view(terms[i - 1].field, terms[i].field);
      Field& field = goes_on ? before : fields_.after(before, terms[i].field);
      column = {&field, field.plain ? field.seed : RowHasher::no_seed, hash_of(field.seed)};
    }
    fields[i] = column.field;
    seeds[i] = column.seed;
    ids[i] = column.id;
  }
  return false;
}

void Encoder::make_room(std::size_t features) {
  if (store_.hashes.size() >= features + overrun) return;
  const auto grow = [&](auto&... buffers) { (buffers.resize(features + overrun), ...); };
  grow(store_.hashes, store_.values, store_.fields, term_fields_, seeds_, singles_);
}

Verdict Encoder::hash_singles(std::span<const Term> terms, bool may_split) {
  awaiting_singles_ = terms;
  size_ = terms.size();
  valued_ = false;
  newcomers_.clear();
  left_ = row_hasher_.hash(terms, seeds_.data(), store_.hashes.data(), store_.values.data());
  for (const std::uint32_t i : left_) {
    Field& field = *term_fields_[i];
    const auto& [name, value, x] = terms[i];
    if (may_be_list(value) && may_split && !field.exact && field.kind != Field::Kind::ignored)
      return hash_singles(split_lists(terms), /*may_split=*/false);
    Single& single = singles_[i] = {&field, value, x};
    if (field.plain && x != 0) {
      single.value = speller_.name(value);
    } else if (auto rejection = apply_settings(single)) {
      return rejection;
    }
    in_place_ &= single.field == &field;
    if (single.field == nullptr) {
      store_.values[i] = gap;
      --size_;
      continue;
    }
    single.key = hash_text(single.value, single.field->seed);
    put(i, single);
    valued_ |= single.x != 1;
  }
  in_place_ &= newcomers_.empty();
  return {};
}

/// It leaves a single that gives no feature without a field.
Verdict Encoder::apply_settings(Single& single) {
  if (Field& own = *single.field; own.kind != Field::Kind::ignored) {
    if (const auto part = own.parts.find(single.value); part != own.parts.end())
      single = {&fields_.after(own, part->second), {}, single.x};
  }
  const Field& field = *single.field;
  if (single.x == 0 || field.kind == Field::Kind::ignored) {
    single.field = nullptr;
    return {};
  }
  // A number's name is its bucket's, or nothing.
  if (!field.exact && looks_odd(single.value) &&
      (field.kind == Field::Kind::category || !parse_number(single.value)))
    single.value = speller_.name(single.value);
  if (field.kind != Field::Kind::category) {
    if (Verdict verdict = read_number(single); verdict || single.field == nullptr) return verdict;
  }
  if (field.vocabulary != nullptr && !field.vocabulary->values.contains(single.value)) {
    if (single.value != field.vocabulary->other)
      newcomers_.emplace_back(single).key = hash_text(single.value, field.seed);
    single.value = field.vocabulary->other;
  }
  return {};
}

/// A list stays one value if the settings name it as one, or if its items would pass the limit:
/// whether an event is accepted must not depend on its being hashed.
std::span<const Term> Encoder::split_lists(std::span<const Term> terms) {
  split_terms_.clear();
  split_columns_.clear();
  std::size_t room = max_features - terms.size();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const Term& term = terms[i];
    const Field* const field = term_fields_[i];
    const bool splits =
        may_be_list(term.value) && !field->exact && !field->parts.contains(term.value) &&
        (field->vocabulary == nullptr || !field->vocabulary->values.contains(term.value)) &&
        speller_.split(term.value, items_) && items_.size() <= room + 1;
    if (splits) {
      room = room + 1 - items_.size();
      for (const std::string_view item : items_) {
        if (!speller_.name(item).empty()) split_terms_.push_back({term.field, item, term.x});
      }
    } else {
      split_terms_.push_back(term);
    }
    split_columns_.resize(split_terms_.size(), columns_.empty() ? i : columns_[i]);
  }
  in_place_ = false;
  find_fields(split_terms_, {layout_id_, split_columns_});
  return split_terms_;
}

std::span<const Single> Encoder::singles() {
  Single* out = singles_.data();
  auto left = left_.begin();
  for (std::size_t i = 0; const Term& term : std::exchange(awaiting_singles_, {})) {
    if (left == left_.end() || *left != i) {
      *out++ = {term_fields_[i], term.value, 1, row_hasher_.key(i)};
    } else if (const Single& made = singles_[*left++]; made.field != nullptr) {
      *out++ = made;
    }
    ++i;
  }
  return std::span(singles_).first(size_);
}

/// Works out which features there are, and lists all but the hashes and values of the crosses.
Verdict Encoder::plan_features() {
  if (!settings().crossed() && newcomers_.empty()) {
    if (size_ < awaiting_singles_.size()) close_gaps();
    return {};
  }
  singles();
  if (settings().crossed()) in_place_ &= crosses_.plan(std::span(singles_).first(size_));
  const std::size_t all = size_ + newcomers_.size() + crosses_.size();
  if (all > max_features) return too_many_features(all);
  make_room(all);
  for (const Single& newcomer : newcomers_) singles_[size_++] = newcomer;
  for (std::size_t i = 0; i < size_; ++i) put(i, singles_[i]);
  crosses_.list_fields(singles(), &store_.fields[size_]);
  return {};
}

void Encoder::put(std::size_t place, const Single& single) {
  store_.hashes[place] = hash_of(single.key);
  store_.fields[place] = hash_of(single.field->seed);
  store_.values[place] = single.x;
}

void Encoder::close_gaps() {
  auto& [hashes, values, fields] = store_;
  for (std::size_t from = 0, to = 0; to < size_; ++from) {
    hashes[to] = hashes[from];
    fields[to] = fields[from];
    values[to] = values[from];
    to += std::isnan(values[from]) ? 0 : 1;
  }
}

void Encoder::hash_crosses() {
  crosses_.list_hashes(singles(), &store_.hashes[size_]);
  float* x = &store_.values[size_];
  if (valued_) for_each_cross([&](const Single& a, const Single& b) { *x++ = a.x * b.x; });
}

}  // namespace clickodds
