#include "proto/datasets/report_totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <string>

#include "proto/datasets/count_notation.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

/// What a cell may say of its row.
enum class CellSense : std::uint8_t {
  value,
  any,      ///< A blank or a word such as All, which may stand for every value.
  total,    ///< The word Total, which a value may be too.
  caption,  ///< Words that only a total has.
};

/// `Grand total` is one, and `Total`, the name of an advertiser, is not.
bool is_total_caption(std::string_view cell) {
  constexpr auto starts = std::to_array<std::string_view>(
      {"total:", "totals:", "total - ", "total (", "total for ", "grand total", "subtotal",
       "sub-total", "gesamt:", "gesamtergebnis", "total général", "total general"});
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return same_word(cell.substr(0, start.size()), start);
  });
}

std::vector<CellSense> senses_of(std::span<const std::string> values) {
  constexpr auto any_words = std::to_array<std::string_view>({"all", "(all)", "null", "\\N", "*"});
  constexpr auto total_words =
      std::to_array<std::string_view>({"total", "totals", "sum", "overall", "gesamt", "summe",
                                       "totale", "totaal", "totalt", "Итого", "合計", "总计"});
  const std::set<std::string_view> all(values.begin(), values.end());
  // A spreadsheet's subtotal for the value X.
  const auto is_subtotal = [&](std::string_view value) {
    const std::size_t space = value.rfind(' ');
    return space != value.npos && all.contains(value.substr(0, space)) &&
           is_among(value.substr(space + 1), std::array{"total", "subtotal"});
  };
  std::vector<CellSense> senses;
  for (const std::string& value : values) {
    CellSense& sense = senses.emplace_back(CellSense::value);
    if (is_blank_cell(value) || is_among(value, any_words)) sense = CellSense::any;
    if (is_among(value, total_words)) sense = CellSense::total;
    if (is_total_caption(value) || is_subtotal(value)) sense = CellSense::caption;
  }
  return senses;
}

/// Finds the totals among the rows of one file, or of all of them.
class TotalFinder {
 public:
  explicit TotalFinder(const Report& report) : report_(report), is_total_(report.rows().size()) {
    columns_.assign(report.dimensions().begin(), report.dimensions().end());
    if (report.header().fold) columns_.push_back(*report.header().fold);
    for (const std::size_t column : columns_) senses_.push_back(senses_of(report.values(column)));
  }

  void search(std::size_t begin, std::size_t end) {
    // Those with the fewest open columns first, so that a total is not set against subtotals.
    std::set<std::pair<std::size_t, Pattern>> patterns;
    for (std::size_t row = begin; row < end; ++row) {
      if (has(row, CellSense::caption)) is_total_[row] = true;
      if (is_total_[row] || !(has(row, CellSense::any) || has(row, CellSense::total))) continue;
      const Pattern open = pattern_of(row);
      patterns.emplace(std::ranges::count(open, true), open);
    }
    // A CUBE of 6 fields has 63. More come of fields that are often absent, and each takes a pass.
    constexpr std::size_t most_patterns = 64;
    while (patterns.size() > most_patterns) patterns.erase(patterns.begin());
    for (const auto& [size, open] : patterns) check_sums(open, begin, end);
    check_end(end - 1, begin, end);
    check_end(begin, begin, end);
  }

  [[nodiscard]] bool counts_twice() const {
    std::map<Pattern, CellCounts> sums;
    CellCounts widest_total;
    CellCounts widest_open_row;
    for (std::size_t row = 0; const Report::Entry& entry : report_.rows()) {
      const Pattern open = pattern_of(row++);
      if (entry.is_total && entry.counts.count > widest_total.count) widest_total = entry.counts;
      if (entry.is_total) continue;
      sums[open] += entry.counts;
      if (std::ranges::count(open, false) == 0 && entry.counts.count > widest_open_row.count)
        widest_open_row = entry.counts;
    }
    if (widest_total.count > 0 && widest_open_row.count > widest_total.count) return true;
    return sums.size() > 1 && std::ranges::all_of(sums, [&](const auto& sum) {
             return sum.second == sums.begin()->second;
           });
  }

  [[nodiscard]] std::vector<std::size_t> totals() const {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < is_total_.size(); ++row) {
      if (is_total_[row]) rows.push_back(row);
    }
    return rows;
  }

 private:
  /// For each column, whether a row leaves it open.
  using Pattern = std::vector<bool>;

  /// The rows that agree in the columns that are not open.
  struct Group {
    CellCounts sum;
    std::size_t size = 0;
    std::vector<std::size_t> candidates;
    std::vector<std::size_t> wider;  ///< The rows that leave more columns open than those.
  };

  [[nodiscard]] CellSense sense(std::size_t row, std::size_t i) const {
    return senses_[i][report_.code(row, columns_[i])];
  }

  [[nodiscard]] bool has(std::size_t row, CellSense wanted) const {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (sense(row, i) == wanted) return true;
    }
    return false;
  }

  [[nodiscard]] Pattern pattern_of(std::size_t row) const {
    Pattern open(columns_.size());
    for (std::size_t i = 0; i < open.size(); ++i) open[i] = sense(row, i) != CellSense::value;
    return open;
  }

  /// A total is half of the sum of its group, itself included. One that says Total of the whole
  /// file may be more, since platforms count rows in it that the report leaves out.
  [[nodiscard]] bool adds_up(std::size_t row, const Group& group, bool whole_file) const {
    const CellCounts excess = report_.rows()[row].counts * 2 - group.sum;
    const double rounding = 1e-9 * std::abs(group.sum.count);
    if (whole_file && has(row, CellSense::total)) return excess.count >= -rounding;
    return std::abs(excess.count) <= rounding && std::abs(excess.positives) <= rounding;
  }

  /// A blank is also how a row says that it lacks a field, and among small counts one such row may
  /// equal its neighbours by chance. So rows with this pattern are totals only if every group that
  /// has some has one that adds up.
  void check_sums(const Pattern& open, std::size_t begin, std::size_t end) {
    std::map<std::vector<std::uint32_t>, Group> groups;
    std::vector<std::uint32_t> key(columns_.size());
    for (std::size_t row = begin; row < end; ++row) {
      if (is_total_[row]) continue;
      for (std::size_t i = 0; i < key.size(); ++i) {
        key[i] = open[i] ? 0 : report_.code(row, columns_[i]);
      }
      Group& group = groups[key];
      const Pattern own = pattern_of(row);
      if (own != open && std::ranges::equal(own, open, std::greater_equal{})) {
        group.wider.push_back(row);
        continue;
      }
      group.sum += report_.rows()[row].counts;
      ++group.size;
      if (own == open) group.candidates.push_back(row);
    }

    const bool whole_file = std::ranges::count(open, false) == 0;
    std::vector<std::size_t> found;
    bool convincing = false;
    for (const auto& [values, group] : groups) {
      // The subtotal of the rows that lack a field looks like a total over that field too.
      const auto subtotal = std::ranges::find_if(
          group.wider, [&](std::size_t row) { return report_.rows()[row].counts == group.sum; });
      if (subtotal != group.wider.end()) found.push_back(*subtotal);
      if (group.candidates.empty()) continue;
      const auto total = std::ranges::find_if(
          group.candidates, [&](std::size_t row) { return adds_up(row, group, whole_file); });
      if (total == group.candidates.end() || group.size == 1) return;
      found.push_back(*total);
      convincing = convincing || group.size > 2 || has(*total, CellSense::total);
    }
    if (!convincing && found.size() < 3) return;
    for (const std::size_t row : found) is_total_[row] = true;
  }

  /// A total under any caption stands first or last. Two or three other rows may add up to it by
  /// chance, so then it must also have a word such as that of `All devices`.
  void check_end(std::size_t row, std::size_t begin, std::size_t end) {
    CellCounts rest;
    std::size_t others = 0;
    for (std::size_t other = begin; other < end; ++other) {
      if (other == row || is_total_[other]) continue;
      rest += report_.rows()[other].counts;
      ++others;
    }
    if (others < 2 || rest != report_.rows()[row].counts || rest.positives <= 0) return;
    const auto says_so = [&](std::size_t column) {
      return std::ranges::any_of(words_of(report_.cell(row, column)), [](std::string_view word) {
        return is_among(word, std::array{"total", "totals", "all"});
      });
    };
    if (others > 3 || std::ranges::any_of(columns_, says_so)) is_total_[row] = true;
  }

  const Report& report_;
  std::vector<std::size_t> columns_;
  std::vector<std::vector<CellSense>> senses_;  ///< For each of those, by value.
  std::vector<bool> is_total_;
};

}  // namespace

std::vector<std::size_t> find_totals(const Report& report) {
  TotalFinder finder(report);
  const auto rows = report.rows();
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (end < rows.size() && rows[end].file == rows[begin].file) ++end;
    finder.search(begin, end);
  }
  // A query's totals may be in any of its part files.
  if (!rows.empty() && rows.front().file != rows.back().file) finder.search(0, rows.size());
  return finder.totals();
}

bool counts_twice(const Report& report) {
  return TotalFinder(report).counts_twice();
}

}  // namespace clickodds
