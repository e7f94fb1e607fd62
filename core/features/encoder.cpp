#include "core/features/encoder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <ranges>
#include <utility>

#include "core/base/cloned.hpp"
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
    if (std::isnan(*number)) single.x = 0;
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

/// One comparison, where that of floats takes two.
bool is_one(float x) {
  return std::bit_cast<std::uint32_t>(x) == std::bit_cast<std::uint32_t>(1.0F);
}

constexpr std::size_t overrun = RowHasher::overrun;

/// Reads and writes up to `overrun` numbers too many, which spares it a loop for the last few.
CLICKODDS_CLONED std::uint32_t* multiply_row(std::uint32_t factor,
                                             std::span<const std::uint32_t> later,
                                             std::uint32_t* out) {
  using Eight = std::uint32_t __attribute__((vector_size(4 * overrun)));
  for (std::size_t i = 0; i < later.size(); i += overrun) {
    Eight eight;
    std::memcpy(&eight, &later[i], sizeof eight);
    eight *= factor;
    std::memcpy(out + i, &eight, sizeof eight);
  }
  return out + later.size();
}

/// Buffers only grow, so that an event pays for neither an allocation nor a zero-fill.
template <class T>
void grow_to(std::vector<T>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
}

}  // namespace

FieldId field_id(std::string_view field) {
  return hash_of(hash_text(field));
}

FeatureKey single_key(std::string_view field, std::string_view value) {
  return hash_text(value, hash_text(field));
}

FeatureName cross_name(const Single& a, const Single& b) {
  if (b.field->name < a.field->name) return cross_name(b, a);
  return {(a.field->name + ':').append(b.field->name),
          (std::string(a.value) + ':').append(b.value)};
}

Encoder::Encoder(FeatureSettings settings, const NameSet& trained)
    : fields_(std::move(settings), trained),
      speller_(this->settings().spelling.by_value),
      takes_any_value_(this->settings().numeric.empty() && this->settings().vocabularies.empty() &&
                       !this->settings().crossed()),
      safe_bytes_(takes_any_value_                   ? 2 * max_features
                  : this->settings().numeric.empty() ? 2 * most_terms_to_cross
                                                     : 0) {}

Verdict Encoder::resolve(std::span<const Term> terms, Layout layout) {
  if (terms.size() > max_features) return too_many_features(terms.size());
  layout_ = Layout::unknown;
  awaiting_singles_ = {};
  fields_are_of_layout_ = lists_are_split_ = false;
  speller_.clear();
  if (std::exchange(layout_of_term_fields_, layout) != layout || layout == Layout::unknown)
    find_fields(terms);
  if (auto rejection = resolve_each(terms)) return rejection;
  grow_to(store_.hashes, std::max(size_, terms.size()) + crosses_ + overrun);
  if (layout != Layout::unknown && !lists_are_split_) learn_layout(terms.size(), layout);
  return {};
}

void Encoder::find_fields(std::span<const Term> terms) {
  grow_to(term_fields_, terms.size());
  Field** out = term_fields_.data();
  Field* field = &fields_.start();
  for (const Term* before = nullptr; const Term& term : terms) {
    // A name that was sent once for many values may be long, so it is also read once.
    if (before == nullptr || !is_same_view(before->field, term.field))
      field = &fields_.after(*field, term.field);
    before = &term;
    *out++ = field;
  }
}

void Encoder::learn_layout(std::size_t terms, Layout layout) {
  const std::span fields = std::span(term_fields_).first(terms);
  if (!std::ranges::all_of(fields, &Field::plain)) return;
  // The plan for crosses is by places, so it holds only while each term is the single in its place.
  if (settings().crossed() && !std::ranges::equal(singles(), fields, {}, &Single::field)) return;
  layout_ = layout;
  grow_to(layout_seeds_, terms + overrun);
  std::ranges::transform(fields, layout_seeds_.begin(), &Field::seed);
}

/// The values of plain fields get their names later, when they are hashed or asked for.
Verdict Encoder::resolve_each(std::span<const Term> terms) {
  grow_to(singles_, terms.size());
  newcomers_.clear();
  Single* out = singles_.data();
  bool valued = false;
  for (Field* const* next = term_fields_.data(); const Term& term : terms) {
    Field& field = **next++;
    out->field = &field;
    out->value = term.value;
    out->x = term.x;
    if (may_be_list(term.value) && !lists_are_split_ && !field.exact &&
        field.kind != Field::Kind::ignored) [[unlikely]]
      return resolve_each(split_lists(terms));
    if (!field.plain || !is_one(term.x)) [[unlikely]] {
      if (field.kind == Field::Kind::ignored) continue;
      if (const auto part = field.parts.find(term.value); part != field.parts.end()) {
        out->field = &fields_.after(field, part->second);
        out->value = {};
      }
      if (term.x == 0 || out->field->kind == Field::Kind::ignored) continue;
      if (auto rejection = out->field->plain ? Verdict{} : apply_settings(*out)) return rejection;
      if (out->x == 0 && out->field->kind == Field::Kind::bucket) continue;
      valued |= out->x != 1;
    }
    ++out;
  }
  valued_ = valued;
  singles_have_names_ = false;
  size_ = crossable_ = out - singles_.data();
  if (settings().crossed()) {
    if (auto rejection = plan_crosses()) return rejection;
  }
  return newcomers_.empty() ? Verdict{} : add_newcomers();
}

Verdict Encoder::apply_settings(Single& single) {
  const Field& field = *single.field;
  // A number's name is its bucket's, or nothing.
  if (!field.exact && looks_odd(single.value) &&
      (field.kind == Field::Kind::category || !parse_number(single.value)))
    single.value = speller_.name(single.value);
  if (field.kind != Field::Kind::category) {
    if (auto rejection = read_number(single)) return rejection;
    if (single.x == 0 && field.kind == Field::Kind::bucket) return {};
  }
  if (field.vocabulary != nullptr && !field.vocabulary->values.contains(single.value)) {
    if (single.value != field.vocabulary->other) newcomers_.push_back(single);
    single.value = field.vocabulary->other;
  }
  return {};
}

/// A list stays one value if the settings name it as one, or if its items would pass the limit:
/// whether an event is accepted must not depend on its being hashed.
std::span<const Term> Encoder::split_lists(std::span<const Term> terms) {
  lists_are_split_ = true;
  split_terms_.clear();
  std::size_t room = max_features - terms.size();
  for (Field* const* next = term_fields_.data(); const Term& term : terms) {
    const Field* const field = *next++;
    const bool splits =
        may_be_list(term.value) && !field->exact && !field->parts.contains(term.value) &&
        (field->vocabulary == nullptr || !field->vocabulary->values.contains(term.value)) &&
        speller_.split(term.value, items_) && items_.size() <= room + 1;
    if (!splits) {
      split_terms_.push_back(term);
      continue;
    }
    room = room + 1 - items_.size();
    for (const std::string_view item : items_) {
      if (!speller_.name(item).empty()) split_terms_.push_back({term.field, item, term.x});
    }
  }
  layout_of_term_fields_ = Layout::unknown;
  find_fields(split_terms_);
  return split_terms_;
}

Verdict Encoder::add_newcomers() {
  size_ += newcomers_.size();
  if (size_ + crosses_ > max_features) return too_many_features(size_ + crosses_);
  grow_to(singles_, size_);
  std::ranges::copy(newcomers_, &singles_[crossable_]);
  return {};
}

std::size_t Encoder::end_of_field(std::size_t begin) const {
  std::size_t end = begin + 1;
  while (end < crossable_ && singles_[end].field == singles_[begin].field) ++end;
  return end;
}

/// Makes each field's singles one run, even when the sender named the field twice.
void Encoder::group_by_field() {
  const auto find_runs = [&] {
    runs_.clear();
    for (std::size_t i = 0; i < size_; i = runs_.back().end) runs_.push_back({i, end_of_field(i)});
  };
  find_runs();
  bool scattered = false;
  for (const Run run : runs_) scattered |= std::exchange(singles_[run.begin].field->marked, true);
  for (const Run run : runs_) singles_[run.begin].field->marked = false;
  if (!scattered) return;
  std::ranges::stable_sort(std::span(singles_).first(size_), {},
                           [](const Single& single) { return single.field->seed; });
  find_runs();
}

Verdict Encoder::plan_crosses() {
  group_by_field();
  crosses_ = 0;
  crossed_runs_.clear();
  if (settings().cross_all) {
    for (const Run run : runs_) crosses_ += (run.end - run.begin) * (size_ - run.end);
  } else {
    std::erase_if(runs_, [&](Run run) { return singles_[run.begin].field->partners.empty(); });
    for (auto a = runs_.begin(); a != runs_.end(); ++a) {
      const auto& partners = singles_[a->begin].field->partners;
      for (auto b = a + 1; b != runs_.end(); ++b) {
        if (!std::ranges::binary_search(partners, singles_[b->begin].field->seed)) continue;
        crossed_runs_.push_back({*a, *b});
        crosses_ += (a->end - a->begin) * (b->end - b->begin);
      }
    }
  }
  if (size_ + crosses_ > max_features) return too_many_features(size_ + crosses_);

  Verdict verdict;
  if (!valued_) return verdict;
  for_each_cross([&](const Single& a, const Single& b) {
    if (verdict || std::abs(double{a.x} * b.x) <= max_magnitude) return;
    verdict = reject(Cause::value, "{} crossed with {} is {} times {}; the limit is {}",
                     excerpt(a.field->name), excerpt(b.field->name), a.x, b.x, max_magnitude);
  });
  return verdict;
}

CLICKODDS_CLONED Features Encoder::hash() {
  const std::span singles = std::span(singles_).first(size_);
  grow_to(seeds_, size_ + overrun);
  grow_to(store_.fields, size_ + crosses_);
  for (std::size_t i = 0; i < singles.size(); ++i)
    store_.fields[i] = hash_of(seeds_[i] = singles[i].field->seed);
  std::uint32_t* const hashes = store_.hashes.data();
  const auto hash_alone = [&](std::size_t i) {
    hashes[i] = hash_of(row_hasher_.key(i) = hash_text(singles[i].value, seeds_[i]));
  };
  const RowHasher::Left left = row_hasher_.hash(RowHasher::Values(singles), seeds_.data(), hashes);
  for (const std::uint32_t i : left.places) {
    if (!singles_have_names_) give_name(singles[i]);
    hash_alone(i);
  }
  for (std::size_t i = 0; left.has_empty && i < singles.size(); ++i) {
    if (singles[i].value.empty()) hash_alone(i);
  }
  singles_have_names_ = true;
  for (std::size_t i = 0; Single& single : singles) single.key = row_hasher_.key(i++);
  list_cross_fields();
  return complete_features();
}

Features Encoder::hash_known(std::span<const Term> terms) {
  speller_.clear();
  std::uint32_t* const hashes = store_.hashes.data();
  const auto [places, has_gaps] =
      row_hasher_.hash(RowHasher::Values(terms), layout_seeds_.data(), hashes);
  for (const std::uint32_t i : places) {
    const std::string_view value = terms[i].value;
    if (may_be_list(value)) [[unlikely]] {
      resolve(terms, layout_);  // Plain fields without crosses refuse nothing.
      return hash();
    }
    hashes[i] = hash_of(row_hasher_.key(i) = hash_text(speller_.name(value), layout_seeds_[i]));
  }
  awaiting_singles_ = terms;
  singles_have_names_ = false;
  size_ = crossable_ = terms.size();
  if (has_gaps || !fields_are_of_layout_) list_known_fields(terms);
  fields_are_of_layout_ = !has_gaps;
  return complete_features();
}

/// It also closes the gaps among the hashes. Terms with gaps have no crosses.
void Encoder::list_known_fields(std::span<const Term> terms) {
  grow_to(store_.fields, terms.size() + crosses_);
  std::size_t count = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    store_.fields[count] = hash_of(layout_seeds_[i]);
    store_.hashes[count] = store_.hashes[i];
    count += terms[i].value.empty() ? 0 : 1;
  }
  size_ = crossable_ = count;
  list_cross_fields();
}

void Encoder::list_cross_fields() {
  FieldId* id = store_.fields.data() + size_;
  for_each_cross([&](const Single& a, const Single& b) {
    *id++ = cross_id(hash_of(a.field->seed), hash_of(b.field->seed));
  });
}

void Encoder::give_name(Single& single) {
  if (single.field->plain) single.value = speller_.name(single.value);
}

std::span<const Single> Encoder::singles() {
  Single* out = singles_.data();
  for (std::size_t i = 0; const Term& term : std::exchange(awaiting_singles_, {})) {
    if (term.x != 0) *out++ = {term_fields_[i], term.value, 1, row_hasher_.key(i)};
    ++i;
  }
  const std::span singles = std::span(singles_).first(size_);
  if (!std::exchange(singles_have_names_, true)) {
    for (Single& single : singles) give_name(single);
  }
  return singles;
}

/// Adds to the hashes of the singles whatever else the model needs.
Features Encoder::complete_features() {
  Features features = crosses_ != 0 || valued_ ? with_crosses_and_values()
                                               : Features{{store_.hashes.data(), size_}, {}, size_};
  features.fields = std::span(store_.fields).first(features.hashes.size());
  return features;
}

[[gnu::noinline]] Features Encoder::with_crosses_and_values() {
  const std::size_t total = size_ + crosses_;
  std::uint32_t* hash = store_.hashes.data() + size_;
  if (settings().cross_all) {
    hash_all_pairs();
  } else {
    singles();
    for_each_cross([&](auto& a, auto& b) { *hash++ = hash_of(cross_key(a.key, b.key)); });
  }

  if (valued_) {
    grow_to(store_.values, total);
    float* x = store_.values.data();
    for (const Single& single : singles()) *x++ = single.x;
    for_each_cross([&](auto& a, auto& b) { *x++ = a.x * b.x; });
  }
  return {std::span(store_.hashes).first(total),
          std::span(store_.values).first(valued_ ? total : 0), size_};
}

/// `cross_key` for every pair, over a packed array so that the inner loop is vector multiplies.
void Encoder::hash_all_pairs() {
  grow_to(factors_, size_ + overrun);
  for (std::size_t i = 0; i < size_; ++i)
    factors_[i] = static_cast<std::uint32_t>(row_hasher_.key(i) | 1);
  std::uint32_t* hash = store_.hashes.data() + size_;
  for (const Run run : runs_) {
    const std::span later = std::span(factors_).first(size_).subspan(run.end);
    for (std::size_t i = run.begin; i < run.end; ++i) hash = multiply_row(factors_[i], later, hash);
  }
}

}  // namespace clickodds
