#include "proto/datasets/report_metrics.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/base/text.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/count_notation.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

bool has_metric_name(std::string_view name) {
  constexpr auto metric_words = std::to_array<std::string_view>(
      {"avg",         "average", "click",       "clicks",   "conv",  "conversion", "conversions",
       "cost",        "cpa",     "cpc",         "cpm",      "cpv",   "ctr",        "cvr",
       "ecpm",        "impr",    "impressions", "installs", "reach", "revenue",    "roas",
       "sales",       "spend",   "spent",       "views",    "leads", "orders",     "purchases",
       "engagements", "signups", "results"});
  // These make it the name of a field, as in cost_center_id or max_cpc.
  constexpr auto field_words =
      std::to_array<std::string_view>({"band", "bid", "bin", "bucket", "center", "code", "group",
                                       "id", "max", "region", "tier", "type"});
  const std::vector<std::string_view> words = words_of(name);
  const auto has_one_of = [&](const auto& list) {
    return std::ranges::any_of(words, [&](std::string_view word) { return is_among(word, list); });
  };
  return has_one_of(metric_words) && !has_one_of(field_words);
}

/// What the cells of a column have in common.
struct CellKinds {
  bool numbers = false;    ///< Some are numbers, and the rest are blank.
  bool fractions = false;  ///< Some of those have a unit, or are not whole.
};

CellKinds kinds_of(std::span<const std::string> values) {
  constexpr auto undefined = std::to_array<std::string_view>(
      {"NaN", "inf", "null", "NA", "N/A", "#N/A", "#DIV/0!", "\\N"});
  CellKinds kinds;
  for (const std::string& value : values) {
    if (is_blank_cell(value) || is_among(value, undefined)) continue;
    const std::string_view number = without_units(value);
    if (!is_local_number(number, DecimalMark::point) &&
        !is_local_number(number, DecimalMark::comma)) {
      return {};
    }
    kinds.numbers = true;
    kinds.fractions |=
        number != value || (number.find_first_of(".,") != number.npos && !number.ends_with(".0"));
  }
  return kinds;
}

/// Whether a column has the clicks or the displays again, in a good part of the rows. One
/// such as Meta's `Results` has something else in the rows of campaigns with another goal.
bool copies_a_count(const Report& report, std::size_t column) {
  const auto copies = [&](std::size_t measure) {
    std::size_t compared = 0;
    std::size_t equal = 0;
    std::size_t telling = 0;  // A position or an id may be 1 or 2 by chance.
    for (std::size_t row = 0; row < report.rows().size(); ++row) {
      const std::string_view number = report.cell(row, measure);
      if (is_blank_cell(number) || number == "0") continue;
      ++compared;
      if (category_name(report.cell(row, column)) != category_name(number)) continue;
      ++equal;
      telling += number.size();
    }
    return 3 * equal >= compared && equal >= 2 && telling >= 4 && 2 * telling > compared;
  };
  return copies(report.header().clicks) || copies(report.header().count);
}

/// Splits the rows of each file into groups, by more and more columns.
class RowGroups {
 public:
  explicit RowGroups(const Report& report) : report_(report) {
    for (const Report::Entry& row : report.rows()) groups_.push_back(row.file);
    count_ = std::unordered_set(groups_.begin(), groups_.end()).size();
  }

  /// Returns whether the column told any more rows apart.
  bool split_by(std::size_t column) {
    std::unordered_map<std::uint64_t, std::uint32_t> numbers;
    for (std::size_t row = 0; row < groups_.size(); ++row) {
      const std::uint64_t key = std::uint64_t{groups_[row]} << 32 | report_.code(row, column);
      groups_[row] = numbers.try_emplace(key, numbers.size()).first->second;
    }
    return std::exchange(count_, numbers.size()) < numbers.size();
  }

 private:
  const Report& report_;
  std::vector<std::uint32_t> groups_;
  std::size_t count_;
};

}  // namespace

bool mostly_figures(std::span<const std::string> values) {
  const auto is_figure = [](std::string_view value) {
    for (std::size_t i = 1; i + 1 < value.size(); ++i) {
      const bool is_mark = value[i] == '.' || value[i] == ',' || value[i] == ':';
      if (is_mark && is_digit(value[i - 1]) && is_digit(value[i + 1])) return true;
    }
    return parse_number(without_units(value)).has_value();
  };
  return 2 * std::ranges::count_if(values, is_figure) > std::ssize(values);
}

std::string_view without_units(std::string_view cell) {
  constexpr auto units = std::to_array<std::string_view>(
      {"<", ">", "%", "US$", "$", "€", "£", "¥", "₹", "USD", "EUR", "GBP", " ", "\u00A0"});
  for (std::size_t size = 0; std::exchange(size, cell.size()) != cell.size();) {
    for (const std::string_view unit : units) {
      if (cell.starts_with(unit)) cell.remove_prefix(unit.size());
      if (cell.ends_with(unit)) cell.remove_suffix(unit.size());
    }
  }
  return cell;
}

// A column of numbers is a metric if its name says so, or if it copies a count. One with another
// name is suspect if it has fractions or stands after the counts, where reports put their metrics.
// A report has one row for each combination of its fields, so a suspect is a field only if it is
// needed to tell rows apart.
std::vector<std::size_t> find_metrics(const Report& report, const NameSet& fields) {
  const TableHeader& header = report.header();
  const std::size_t first_measure = std::min(header.count, header.clicks);
  std::vector<std::size_t> metrics;
  std::vector<std::size_t> suspects;
  std::vector<std::size_t> sure_fields;
  for (const std::size_t column : header.others) {
    const std::string& name = header.names[column];
    const CellKinds kinds = kinds_of(report.values(column));
    const bool declared = is_among(name, fields);
    const bool may_be_metric = kinds.numbers && !declared;
    const bool is_late = column > first_measure && header.others.front() < first_measure;
    const bool named =
        has_metric_name(name) && (kinds.numbers || mostly_figures(report.values(column)));
    if (!declared && (named || (kinds.numbers && copies_a_count(report, column)))) {
      metrics.push_back(column);
    } else {
      (may_be_metric && (kinds.fractions || is_late) ? suspects : sure_fields).push_back(column);
    }
  }
  if (suspects.empty()) return metrics;
  if (sure_fields.empty()) {
    sure_fields.push_back(suspects.front());
    suspects.erase(suspects.begin());
  }
  if (header.fold) sure_fields.push_back(*header.fold);

  RowGroups groups(report);
  for (const std::size_t column : sure_fields) groups.split_by(column);
  for (const std::size_t column : suspects) {
    if (!groups.split_by(column)) metrics.push_back(column);
  }
  std::ranges::sort(metrics);
  return metrics;
}

}  // namespace clickodds
