#include "core/features/log_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <ranges>

#include "core/base/failure.hpp"
#include "core/base/hash.hpp"
#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/features/spelling.hpp"

namespace clickodds {
namespace {

/// More different weights than this are not the rates of a sampled feed.
constexpr std::size_t most_sampling_rates = 8;

/// Whether one of the runs of letters in a name is among the words, in any letter case.
bool name_has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  std::string word;
  for (const unsigned char c : std::string(name) + ' ') {
    if (std::isalpha(c) != 0) {
      word += static_cast<char>(std::tolower(c));
    } else if (std::ranges::count(words, std::exchange(word, {})) > 0) {
      return true;
    }
  }
  return false;
}

bool is_named_count(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  constexpr auto names = std::to_array<std::string_view>(
      {"count", "counts", "countstar", "cnt", "n", "freq", "impressions", "imps", "displays"});
  return std::ranges::count(names, letters) > 0;
}

/// Three or more numbers with the marks of a date or a time between them, such as 2025-03-01.
bool looks_like_time(std::string_view text) {
  const auto is_mark = [](char c) { return c == '-' || c == '/' || c == ':'; };
  return std::ranges::count_if(text, is_mark) >= 2 &&
         std::isdigit(static_cast<unsigned char>(text[0])) != 0 &&
         text.find_first_not_of("0123456789-/:.+ TZUCAPM") == text.npos;
}

std::uint64_t hash_of_term(const Term& term) {
  return scramble(hash_text(term.field) + scramble(hash_text(term.value)) +
                  std::hash<float>{}(term.x));
}

}  // namespace

void LogCheck::Runs::add(bool label) {
  ++rows[label ? 1 : 0];
  length = label ? length + 1 : 0;
  of_clicks += length == 1 ? 1 : 0;
  longer += length == 2 ? 1 : 0;
}

void LogCheck::observe(const Event& event) {
  for (const auto& [outcome, value] : event.labels) {
    auto runs = runs_by_outcome_.find(outcome);
    if (runs == runs_by_outcome_.end() && runs_by_outcome_.size() < 2 * max_models)
      runs = runs_by_outcome_.emplace(outcome, Runs{}).first;
    if (runs != runs_by_outcome_.end()) runs->second.add(value == Label::Value::yes);
  }
  if (!event.labelled()) return;
  const bool label = event.kind == EventKind::positive;
  LabelTally& tally = by_label_[label ? 1 : 0];
  runs_.add(label);
  tally.weight += event.weight;
  if (std::exchange(tally.last_weight, event.weight) != event.weight) {
    weighted_ |= event.weight != 1;
    whole_weights_ &= event.weight == std::floor(event.weight);
    if (tally.weights.size() <= most_sampling_rates) tally.weights.insert(event.weight);
  }
  if (is_sampled(tally.rows)) sample(event, label);
  ++tally.rows;
}

LogCheck::FieldTally* LogCheck::tally_of(std::string_view field) {
  constexpr std::size_t most_fields = 128;
  if (const auto known = fields_.find(field); known != fields_.end()) return &known->second;
  if (field.empty() || fields_.size() == most_fields) return nullptr;
  FieldTally& added = fields_[std::string(field)];
  for (const int label : {0, 1}) {
    if (by_label_[label].sampled > 0) added.by_label[label].insert(0);
  }
  added.overlaps = by_label_[0].sampled > 0 && by_label_[1].sampled > 0;
  return &added;
}

void LogCheck::sample(const Event& event, bool label) {
  LabelTally& tally = by_label_[label ? 1 : 0];
  const bool first = tally.rows < first_rows;
  const auto counts = [&](const Term& term) {
    const auto covers = [&](auto& name) {
      return term.field == name || is_within(term.field, name);
    };
    return term.x != 0 && std::ranges::none_of(ignored_, covers);
  };
  std::uint64_t row = 0;
  for (const Term& term : event.terms) row += counts(term) ? hash_of_term(term) : 0;

  std::uint64_t before = 0;
  for (const Term& term : event.terms) {
    if (!counts(term)) continue;
    const std::uint64_t hash = hash_of_term(term);
    // A GROUP BY has its fields before its sums, of which there may be several.
    const std::uint64_t group = before != 0 ? before : row - hash;
    before += hash;
    FieldTally* const field = tally_of(term.field);
    if (field == nullptr) continue;
    const bool plain = term.x == 1 && field->value == 0;
    field->value += hash;
    field->all_times = field->all_times && plain && looks_like_time(term.value);
    if (!field->all_whole) continue;
    const double number = parse_number(term.value).value_or(NAN);
    field->all_whole = plain && number == std::floor(number);
    field->least = std::min(field->least, number);
    field->rises &= field->runs == 0 || number >= field->last_number;
    field->falls &= field->runs == 0 || number <= field->last_number;
    field->last_number = number;
    if (!first || field->group_repeats) continue;
    field->group_repeats = std::exchange(field->groups[group][label ? 1 : 0], number) != 0;
  }
  for (auto& [name, field] : fields_) take_value(field, label, first);
  ++tally.sampled;
  if (!first) return;
  ++first_sampled_;
  first_row_hashes_.insert(row + (label ? 1 : 0));
}

void LogCheck::take_value(FieldTally& field, bool label, bool first) {
  const std::uint64_t value = std::exchange(field.value, 0);
  Values& own = field.by_label[label ? 1 : 0];
  const bool with_other = field.by_label[label ? 0 : 1].contains(value);
  const bool known = with_other || own.contains(value);
  const bool changed = std::exchange(field.previous, value) != value;
  if (own.size() < first_rows) own.insert(value);
  field.overlaps |= with_other;
  field.unlike_clicks += label && !with_other && by_label_[0].sampled > 0 ? 1 : 0;
  field.recurs |= changed && known;
  field.runs += changed ? 1 : 0;
  field.repeats += first && known ? 1 : 0;
}

/// In a random order, c clicks among n rows make c(n-c)/n runs. A feed that breaks for a while has
/// few runs too, but most of those are lone clicks.
bool LogCheck::Runs::look_sorted() const {
  constexpr double shortfall = 4;
  const auto negatives = static_cast<double>(rows[0]);
  const auto clicks = static_cast<double>(rows[1]);
  return of_clicks > 0 && 2 * longer > of_clicks &&
         shortfall * static_cast<double>(of_clicks) <= clicks * negatives / (clicks + negatives);
}

bool LogCheck::sorted_by_label() const {
  return runs_.look_sorted() ||
         std::ranges::any_of(runs_by_outcome_ | std::views::values, &Runs::look_sorted);
}

/// A sampled feed has whole weights too, but one for its clicks and a few for the rest. Rows that
/// repeat were not grouped, unless by a column that is gone, which matters if they are heavy.
bool LogCheck::weights_are_counts() const {
  constexpr double heavy = 8;
  const auto& [negatives, clicks] = by_label_;
  const bool varied =
      clicks.weights.size() > 1 ||
      negatives.weights.size() > std::min<std::uint64_t>(most_sampling_rates, negatives.rows / 4);
  const bool grouped = first_row_hashes_.size() == first_sampled_;
  const auto rows = static_cast<double>(negatives.rows + clicks.rows);
  return weighted_ && whole_weights_ && varied &&
         (grouped || negatives.weight + clicks.weight >= heavy * rows);
}

std::optional<std::string> LogCheck::sorting_field() const {
  constexpr std::uint64_t least_run = 20;
  const std::uint64_t rows = by_label_[0].rows + by_label_[1].rows;
  std::optional<std::string> found;
  for (const auto& [name, field] : fields_) {
    if (field.recurs || field.runs < 2) continue;
    if (field.all_times ||
        name_has_word(name, {"date", "day", "dt", "hour", "month", "time", "timestamp", "week"})) {
      return std::nullopt;
    }
    if (field.overlaps && field.runs * least_run <= rows) found = name;
  }
  return found;
}

NameSet LogCheck::serial_fields() const {
  constexpr std::uint64_t enough_rows = 100;
  NameSet serial;
  // Counted rows have each value once or twice, however often it came.
  if (first_sampled_ < enough_rows || weights_are_counts()) return serial;
  for (const auto& [name, field] : fields_) {
    const bool unique = 10 * field.repeats <= first_sampled_ && 2 * field.runs > sampled();
    const bool ordinal = field.all_times || (field.all_whole && (field.rises || field.falls));
    if (unique && ordinal && !declared_.contains(name)) serial.insert(name);
  }
  return serial;
}

/// A GROUP BY has one row for each group and label, so a group with clicks has exactly two. A log
/// in which clicks so often share their fields with a non-click would repeat its non-clicks too.
bool LogCheck::holds_counts(const std::string& name, const FieldTally& field) const {
  constexpr std::uint64_t enough_pairs = 8;
  std::uint64_t pairs = 0;
  std::array<double, 2> sums{};
  for (const auto& [group, counts] : field.groups) {
    if (counts[0] == 0 || counts[1] == 0) continue;
    ++pairs;
    sums = {sums[0] + counts[0], sums[1] + counts[1]};
  }
  if (field.group_repeats || pairs == 0) return false;
  return is_named_count(name) ||
         (pairs >= enough_pairs && 2 * pairs >= std::min(by_label_[1].rows, first_rows) &&
          sums[0] > 2 * sums[1] && !field.rises && !field.falls);
}

std::vector<std::string> LogCheck::judge_fields() const {
  constexpr std::uint64_t enough_of_each = 10;
  std::vector<std::string> warnings;
  for (const auto& [name, field] : fields_) {
    if (!weighted_ && field.all_whole && field.least >= 1 && !declared_.contains(name)) {
      const std::string advice = fmt::format(
          "Add --weight {0}. If it is no count, add --ignore {0}, or --bucket {0} for a feature",
          excerpt(name));
      if (holds_counts(name, field)) {
        throw UsageError("the rows are groups, and {} seems to count each one's events. {}",
                         excerpt(name), advice);
      }
      if (is_named_count(name) && field.runs > 1 && name.size() > 1) {
        warnings.push_back(
            fmt::format("{} is learned as a category, but may count its row's "
                        "events. {}",
                        excerpt(name), advice));
      }
    }
    if (!field.overlaps && std::min(by_label_[0].rows, by_label_[1].rows) >= enough_of_each &&
        std::min(field.by_label[0].size(), field.by_label[1].size()) == 1) {
      warnings.push_back(fmt::format(
          "{0} gives the label away: no value of it has both clicks and non-clicks. Unless a query "
          "will know it, add --ignore {0}",
          excerpt(name)));
    } else if (field.by_label[0].size() == 1 && field.unlike_clicks >= 2 * enough_of_each &&
               by_label_[0].sampled >= by_label_[1].sampled) {
      warnings.push_back(fmt::format(
          "{0} gives some clicks away: all non-clicks have one value of it, and only clicks have "
          "others. Unless a query will know it, add --ignore {0}",
          excerpt(name)));
    }
  }
  return warnings;
}

}  // namespace clickodds
