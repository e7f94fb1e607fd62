#include "proto/datasets/schema.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

constexpr std::array<std::string_view, 4> yes_words = {"yes", "true", "y", "t"};
constexpr std::array<std::string_view, 4> no_words = {"no", "false", "n", "f"};

const std::string* find_spelling(const NameSet& names, std::string_view name) {
  if (const auto exact = names.find(name); exact != names.end()) return &*exact;
  const auto found = std::ranges::find_if(names, [&](auto& n) { return same_word(n, name); });
  return found == names.end() ? nullptr : &*found;
}

/// So that `>50K.` is `>50K`, and `2.0` is `2`.
std::string_view label_stem(std::string_view label) {
  if (label.ends_with('.')) label.remove_suffix(1);
  return category_name(label);
}

/// The name that pandas gives to its own index when it reads that back.
bool is_former_index(std::string_view name) {
  constexpr std::string_view start = "Unnamed: ";
  return name.starts_with(start) && parse_number(name.substr(start.size()));
}

/// Removes the term of a flattened field such as `payload.label`, and returns its value.
std::string_view take_nested(std::vector<Term>& terms, std::string_view path) {
  if (path.find('.') == path.npos) return {};
  const auto found =
      std::ranges::find_if(terms, [&](const Term& term) { return same_word(term.field, path); });
  if (found == terms.end()) return {};
  const std::string_view value = found->value;
  terms.erase(found);
  return value;
}

}  // namespace

Schema::Schema(LogOptions options, ExpectedFields expected)
    : options_(std::move(options)), expected_(std::move(expected)) {}

const std::string* Schema::find_field(std::string_view name) const {
  for (const NameSet* names : {&expected_.used, &expected_.ignored}) {
    if (const auto exact = names->find(name); exact != names->end()) return &*exact;
  }
  const std::string* const used = find_spelling(expected_.used, name);
  return used != nullptr ? used : find_spelling(expected_.ignored, name);
}

std::size_t Schema::count_familiar(std::span<const std::string_view> names) const {
  return std::ranges::count_if(names, [&](std::string_view name) {
    name = trimmed(name);
    if (name.empty()) return false;
    return find_field(name) != nullptr || same_word(name, options_.label) ||
           (options_.label.empty() && is_among(name, usual_labels));
  });
}

/// When flattening, a column may hold what is wanted within it.
bool Schema::has_column(std::span<const std::string_view> names, std::string_view wanted) const {
  return is_among(wanted, names) ||
         (expected_.flatten && is_among(wanted.substr(0, wanted.find('.')), names));
}

void Schema::require_columns(std::span<const std::string_view> names) const {
  const bool has_times = options_.label.empty() && has_ids_ && is_among("ts", names);
  if (!options_.labels_unused && !(has_times && expected_.joins_files) && !is_of_former_stream_ &&
      !has_column(names, label_)) {
    throw UsageError(
        "no column is named {}; the columns are {}. {} {}", label_, list_some(names),
        names.size() == 1 ? "Name what is between them with --delimiter, or the label with --label."
                          : "Name the label with --label.",
        has_times ? "A table of impressions is for train or evaluate with --join-window, beside a "
                    "file of its clicks"
                  : "If that row is not a header, add --columns, --no-header or --format criteo. A "
                    "report of counts is for fit");
  }
  if (has_times && expected_.joins_files && names.size() == 2 && !lists_outcomes_ &&
      is_among("id", names)) {
    throw UsageError(
        "the table has only id and ts, which may be impressions or clicks. If they are clicks, "
        "name the column of ids click");
  }
  if (!options_.weight.empty() && !has_column(names, options_.weight)) {
    throw UsageError("no column is named {}; the columns are {}", options_.weight,
                     list_some(names));
  }
  for (const auto& [field, separator] : options_.split) {
    if (has_column(names, field)) continue;
    throw UsageError("--split names {}, but the columns are {}", field, list_some(names));
  }
}

void Schema::find_label(std::span<const std::string_view> names) {
  const Outcomes& outcomes = expected_.outcomes;
  is_of_former_stream_ = !outcomes.former_label.empty() && is_among(outcomes.of_label, names) &&
                         !same_word(options_.label, outcomes.of_label);
  const std::string& outcome = is_of_former_stream_ ? outcomes.former_label : outcomes.of_label;
  label_ = options_.label;
  if (label_.empty() && outcome != click_outcome)
    label_ = is_among(outcome, names) ? outcome : "label";
  for (const std::string_view usual : usual_labels) {
    if (label_.empty() && is_among(usual, names) && find_field(usual) == nullptr) label_ = usual;
  }
  if (label_.empty()) label_ = usual_labels[0];
}

/// A file may have nothing but late outcomes, whose impressions are in another.
void Schema::find_late_outcomes(std::span<const std::string_view> names, bool complete) {
  has_ids_ = is_among("id", names);
  lists_outcomes_ = false;
  if (!is_among("ts", names) || names.size() != (has_ids_ ? 3 : 2)) return;
  for (const std::string_view name : names) {
    const std::string* const outcome = find_spelling(expected_.outcomes.known, name);
    const bool is_label = has_ids_ && same_word(name, label_);
    if (outcome == nullptr && !is_label && !is_among(name, click_spellings)) continue;
    const bool is_another = outcome != nullptr && *outcome != expected_.outcomes.of_label;
    lists_outcomes_ = complete && (expected_.may_join || is_another);
    if (lists_outcomes_ || (!has_ids_ && !is_another))
      label_ = outcome != nullptr ? *outcome : name;
    has_ids_ = true;
    return;
  }
}

void Schema::open(std::span<const std::string_view> names, bool complete, const Remark& remark) {
  earlier_.merge(described_);
  find_label(names);
  find_late_outcomes(names, complete);
  has_envelope_ = names.size() == 2 && names[0] == "schema" && names[1] == "payload";
  const bool of_late_outcomes = is_among("outcome", names) && names.size() <= 3 && has_ids_;
  if (complete && !of_late_outcomes) require_columns(names);
  for (const std::string_view name : names) {
    if (is_former_index(name) && find_field(name) == nullptr)
      remark(fmt::format("{} is an index, and is left out", name));
  }
  if (options_.weight.empty() && !options_.labels_unused && is_among("weight", names) &&
      describe("weight").role == Column::Role::weight) {
    remark(
        "the column weight says how much each event counts. If it is a feature, name it in "
        "--bucket, --numeric or --ignore");
  }

  std::vector<std::string_view> missing;
  for (const NameSet* fields : {&expected_.used, &expected_.ignored}) {
    for (const std::string& field : *fields) {
      const std::string_view outermost = std::string_view(field).substr(0, field.find('.'));
      if (!is_among(field, names) && !is_among(outermost, names)) missing.push_back(field);
    }
  }
  if (complete && !missing.empty() && !is_among("features", names)) {
    remark(
        fmt::format("no column is named {}, which the model or a flag names", list_some(missing)));
  }
}

Column Schema::describe(std::string_view name) {
  using Role = Column::Role;
  const auto as = [&](Role role) { return Column{std::string(name), role}; };
  if (name.empty()) return as(Role::unnamed);  // Such as the index that pandas writes.
  if (same_word(name, label_)) return as(Role::label);
  if (same_word(name, options_.weight)) return as(Role::weight);
  if (const std::string* const outcome = find_spelling(expected_.outcomes.known, name);
      outcome != nullptr && has_several_outcomes() &&
      !(expected_.outcomes.remembered.contains(*outcome) && find_field(name) != nullptr))
    return {*outcome, Role::outcome};
  if (const std::string* const field = find_field(name)) {
    name = *field;
    if (expected_.ignored.contains(name)) return as(Role::ignored);
    if (expected_.bucket.contains(name)) return as(Role::bucket);
    return as(expected_.numeric.contains(name) ? Role::numeric : Role::category);
  }
  if (is_former_index(name) || (has_envelope_ && name == "schema")) return as(Role::unnamed);
  if (options_.weight.empty() && same_word(name, "weight")) return as(Role::weight);
  if (same_word(name, "upstream_r")) return as(Role::upstream_r);
  if (same_word(name, "id")) return as(Role::id);
  if (same_word(name, "ts")) return as(Role::ts);
  if (same_word(name, "served_p")) return as(Role::served_p);

  constexpr std::size_t most_remembered = 1024;
  if (const std::string* const earlier = find_spelling(earlier_, name)) return {*earlier};
  if (earlier_.size() + described_.size() < most_remembered) described_.emplace(name);
  return as(Role::category);
}

Verdict Schema::read(const Column& column, std::string_view text, Event& event) {
  using Role = Column::Role;
  text = trimmed(text);
  if (text.empty()) return {};
  if (column.role == Role::id) event.id = category_name(text);
  if (options_.labels_unused) return {};
  switch (column.role) {
    case Role::outcome: add_label(column.name, text, event); return {};
    case Role::weight: return read_weight(text, event);
    case Role::upstream_r: return read_upstream_r(text, event);
    case Role::served_p: read_served_p(text, event); return {};
    case Role::ts:
      // Only an impression needs it, and one that lacks it is told so. Warehouses leave the zone
      // out, which does no harm while a file is compared only with itself.
      if (read_ts(text, event, TimeZone::utc_by_default)) event.ts.reset();
      return {};
    default: return {};
  }
}

void Schema::add_label(const std::string& outcome, std::string_view text, Event& event) {
  if (means_missing(text)) return;
  if (event.labels.empty()) labels_.clear();
  last_label_text_ = text;
  if (is_among(text, yes_words)) text = "1";
  if (is_among(text, no_words)) text = "0";
  labels_.push_back(clickodds::read_named_label(*expected_.outcomes.known.find(outcome), text));
  event.labels = labels_;
}

/// For a row without a label that has nothing but an `outcome` and an `id`, or nothing but an id in
/// the column of an outcome.
bool Schema::take_late_outcome(Event& event) const {
  const auto present = [](const Term& term) { return term.x != 0; };
  const auto count = std::ranges::count_if(event.terms, present);
  const auto only = std::ranges::find_if(event.terms, present);
  if (count == 1 && !event.id.empty() && same_word(only->field, "outcome")) {
    event.outcome = only->value;
  } else if (count == 0 && has_ids_ && event.id.empty() && event.labels.size() == 1) {
    event.outcome = event.labels[0].outcome;
    event.id = category_name(last_label_text_);
  } else {
    return false;
  }
  event.kind = EventKind::click;
  event.terms = {};
  event.labels = {};
  return true;
}

/// As `Event::outcome` has it.
std::string_view Schema::late_outcome_under(std::string_view column) const {
  if (same_word(column, conversion_outcome)) return {};
  if (same_word(column, click_outcome)) return click_outcome;
  const Outcomes& outcomes = expected_.outcomes;
  const std::string* const known = find_spelling(outcomes.known, column);
  return known != nullptr ? *known : outcomes.of_label;
}

void Schema::split_lists(std::vector<Term>& terms) {
  unsplit_.swap(terms);
  terms.clear();
  for (const Term& term : unsplit_) {
    const auto list = std::ranges::find_if(
        options_.split, [&](const auto& entry) { return same_word(entry.first, term.field); });
    if (list == options_.split.end() || term.x != 1) {
      terms.push_back(term);
      continue;
    }
    for (std::string_view rest = term.value; !rest.empty();) {
      const std::string_view item = rest.substr(0, rest.find(list->second));
      append_term(terms, term.field, trimmed(item));
      rest.remove_prefix(std::min(item.size() + 1, rest.size()));
    }
  }
}

Verdict Schema::finish(std::string_view label, std::vector<Term>& terms, Event& event) {
  if (expected_.flatten) {
    if (label.empty()) label = take_nested(terms, label_);
    if (event.labels.empty()) labels_.clear();
    take_flattened_labels(terms, expected_.outcomes.known, labels_);
    event.labels = labels_;
    const std::string_view weight = take_nested(terms, options_.weight);
    if (auto rejection = read({.role = Column::Role::weight}, weight, event)) return rejection;
  }
  if (!options_.split.empty()) split_lists(terms);
  event.terms = terms;
  if (options_.labels_unused) return {};
  const auto is_click_for = [&](std::string_view id, std::string_view column) {
    event.kind = EventKind::click;
    event.outcome = late_outcome_under(column);
    event.id = category_name(id);
    event.terms = {};
    return Verdict{};
  };
  const auto present = [](const Term& term) { return term.x != 0; };
  const bool may_be_click = has_ids_ && event.id.empty();
  label = trimmed(label);
  if (options_.positive.empty() && means_missing(label)) label = {};
  if (lists_outcomes_ && !label.empty() && std::ranges::none_of(event.terms, present)) {
    if (event.id.empty()) return is_click_for(label, label_);
    if (auto rejection = read_label_word(label, event)) return rejection;
    if (event.kind == EventKind::positive) return is_click_for(event.id, label_);
    return reject(Cause::label,
                  "a table of only id, ts and {0} lists the impressions that had that outcome, so "
                  "it needs no row whose {0} is {1}",
                  label_, excerpt(label));
  }
  if (label.empty()) {
    if (take_late_outcome(event)) return {};
    has_impressions_ |= !event.id.empty();
    if (!may_be_click || std::ranges::count_if(event.terms, present) != 1) return {};
    const Term& only = *std::ranges::find_if(event.terms, present);
    return is_among(only.field, click_spellings) ? is_click_for(only.value, only.field) : Verdict{};
  }
  const bool may_hold_ids =
      is_among(label_, click_spellings) || expected_.outcomes.known.contains(label_);
  if (!may_be_click || !may_hold_ids || std::ranges::any_of(event.terms, present)) {
    if (auto rejection = read_label_word(label, event)) return rejection;
    if (!is_of_former_stream_) return {};
    const bool yes = std::exchange(event.kind, EventKind::impression) == EventKind::positive;
    add_label(expected_.outcomes.former_label, yes ? "1" : "0", event);
    return {};
  }
  // Among impressions even 1 is an id.
  return has_impressions_ || read_label_word(label, event) ? is_click_for(label, label_)
                                                           : Verdict{};
}

Verdict Schema::read_label_word(std::string_view text, Event& event) {
  if (options_.labels_unused) return {};
  if (!options_.positive.empty()) return read_named_label(text, event);
  if (text == "0" || text == "1") return read_label(text, event);
  if (is_among(text, yes_words)) return read_label("1", event);
  if (is_among(text, no_words)) return read_label("0", event);
  if (!read_label(text, event)) return {};
  return reject(Cause::label,
                "the label must be 1, 0, -1, yes, no, true or false, not {}; --positive names "
                "another word for a click{}",
                excerpt(text),
                expected_.joins_files
                    ? ". If it is an impression's id, the table must have no other column but ts"
                    : "");
}

/// Without --negative, the first other label is the negative one. A third is more often a slip
/// than a class, and taking it for a non-click would lower p without a word.
Verdict Schema::read_named_label(std::string_view text, Event& event) {
  const auto matches = [&](const std::string& label) {
    return same_word(label_stem(label), label_stem(text));
  };
  if (std::ranges::any_of(options_.positive, matches)) return read_label("1", event);
  if (options_.negative.empty()) options_.negative.emplace_back(text);
  if (std::ranges::any_of(options_.negative, matches)) return read_label("0", event);
  return reject(Cause::label,
                "the label {} is neither a click ({}) nor a non-click ({}); list it in --positive "
                "or --negative",
                excerpt(text), list_some(options_.positive), list_some(options_.negative));
}

}  // namespace clickodds
