#include "proto/datasets/report_totals.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>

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

std::int64_t whole_part(double count) {
  return std::llround(std::clamp(count, 0.0, 1e18));
}

/// Finds the totals among the rows of one file, or of all of them.
class TotalFinder {
 public:
  explicit TotalFinder(const Report& report) : report_(report), is_total_(report.rows().size()) {
    columns_.assign(report.dimensions().begin(), report.dimensions().end());
    if (report.header().fold) columns_.push_back(*report.header().fold);
    for (const std::size_t column : columns_) senses_.push_back(senses_of(report.values(column)));
    for (std::size_t i = 0; i < columns_.size() && !report.rows().empty(); ++i) find_stand_in(i);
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
    // A grouping has a row once. Those that come again are another's, and are summed apart.
    std::map<std::pair<Pattern, std::size_t>, CellCounts> sums;
    std::map<std::vector<std::uint32_t>, std::size_t> times_seen;
    double widest_total = 0;
    double widest_open = 0;
    for (std::size_t row = 0; row < report_.rows().size(); ++row) {
      const Report::Entry& entry = report_.rows()[row];
      if (entry.is_total) {
        widest_total = std::max(widest_total, entry.counts.count);
        continue;
      }
      const Pattern open = pattern_of(row);
      const std::size_t blanks = std::ranges::count(open, true);
      if (blanks == open.size()) widest_open = std::max(widest_open, entry.counts.count);
      sums[{open, blanks == 0 ? 0 : times_seen[key_of(row)]++}] += entry.counts;
    }
    if (widest_total > 0 && widest_open > widest_total) return true;
    if (sums.size() < 2 || sums.begin()->first.first == sums.rbegin()->first.first) return false;
    std::vector<CellCounts> parts;
    parts.reserve(sums.size());
    for (const auto& [pattern, sum] : sums) parts.push_back(sum);
    // Rows that fill the most columns repeat only where the report has left a field out.
    const auto blanks_in = [](const auto& sum) {
      return std::ranges::count(sum.first.first, true);
    };
    const auto fewest = blanks_in(*std::ranges::min_element(sums, {}, blanks_in));
    const auto repeats = [&](bool fullest) {
      return std::ranges::any_of(sums, [&](const auto& sum) {
        return sum.first.second > 0 && (blanks_in(sum) == fewest) == fullest;
      });
    };
    const double convincing_bits = repeats(false) && !repeats(true) ? 4 : 14;
    return share_out_evenly(parts) || bits_of_multiples() >= convincing_bits;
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

  [[nodiscard]] std::vector<std::uint32_t> key_of(std::size_t row) const {
    std::vector<std::uint32_t> key;
    key.reserve(columns_.size());
    for (const std::size_t column : columns_) key.push_back(report_.code(row, column));
    return key;
  }

  [[nodiscard]] Pattern pattern_of(std::size_t row) const {
    Pattern open(columns_.size());
    for (std::size_t i = 0; i < open.size(); ++i) open[i] = sense(row, i) != CellSense::value;
    return open;
  }

  /// A total may have any value in the columns that it sums over, such as ClickHouse's 0. The
  /// largest row is then a total, so its value is tried: that stands for all values if the rows
  /// that have it are the sums of those that differ from them only there.
  void find_stand_in(std::size_t i) {
    const auto rows = report_.rows();
    const auto count_of = [](const Report::Entry& row) { return row.counts.count; };
    const std::size_t largest = std::ranges::max_element(rows, {}, count_of) - rows.begin();
    const std::uint32_t code = report_.code(largest, columns_[i]);
    if (senses_[i][code] != CellSense::value || rows[largest].counts.positives <= 0) return;

    std::map<std::vector<std::uint32_t>, Group> groups;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::vector<std::uint32_t> key = key_of(row);
      const bool has_value = std::exchange(key[i], rows[row].file) == code;
      Group& group = groups[key];
      group.sum += rows[row].counts;
      ++group.size;
      if (has_value) group.candidates.push_back(row);
    }
    std::size_t summed = 0;
    for (const auto& entry : groups) {
      const Group& group = entry.second;
      if (group.candidates.empty() || group.size == 1) continue;
      const auto is_sum = [&](std::size_t row) { return adds_up(row, group, false); };
      if (std::ranges::none_of(group.candidates, is_sum)) return;
      if (group.size > 2) summed += group.size - 1;
    }
    const bool is_zero = report_.cell(largest, columns_[i]) == "0";
    if (summed >= (is_zero ? 2 : 4)) senses_[i][code] = CellSense::any;
  }

  /// Whether some of the parts come to exactly 1/k of all, as one of k groupings does. Among many
  /// parts and small counts, some would by chance.
  static bool share_out_evenly(std::span<const CellCounts> parts) {
    const CellCounts all = std::accumulate(parts.begin(), parts.end(), CellCounts{});
    const double choices = std::exp2(parts.size());
    if (choices > 4096 || choices * 100 > all.count * all.positives) return false;
    for (std::size_t choice = 1; choice + 1 < std::size_t{1} << parts.size(); ++choice) {
      CellCounts some;
      for (std::size_t i = 0; i < parts.size(); ++i) some += parts[i] * (choice >> i & 1);
      const double k = std::round(all.count / some.count);
      if (k >= 2 && k <= parts.size() && some * k == all) return true;
    }
    return false;
  }

  /// If k groupings have a field, then each of its values is counted k times over, wherever else
  /// there are NULLs. Each sum is a multiple of k with a chance of 1 in k otherwise, and
  /// the result is the evidence of those that are.
  [[nodiscard]] double bits_of_multiples() const {
    constexpr std::int64_t most_groupings = 64;
    // The last has one value, for all rows.
    std::vector<std::map<std::uint32_t, CellCounts>> margins(columns_.size() + 1);
    std::int64_t count_unit = 0;  // Rounded numbers are multiples of something already.
    std::int64_t click_unit = 0;
    for (std::size_t row = 0; row < report_.rows().size(); ++row) {
      const Report::Entry& entry = report_.rows()[row];
      if (entry.is_total) continue;
      count_unit = std::gcd(count_unit, whole_part(entry.counts.count));
      click_unit = std::gcd(click_unit, whole_part(entry.counts.positives));
      margins.back()[0] += entry.counts;
      for (std::size_t i = 0; i < columns_.size(); ++i) {
        if (sense(row, i) != CellSense::value) continue;
        margins[i][report_.code(row, columns_[i])] += entry.counts;
      }
    }
    if (count_unit == 0 || click_unit == 0) return 0;
    double bits = 0;
    for (const auto& margin : margins) {
      std::set<std::int64_t> numbers;
      for (const auto& [code, sum] : margin) {
        numbers.insert(
            {whole_part(sum.count) / count_unit, whole_part(sum.positives) / click_unit});
      }
      numbers.erase(0);
      std::int64_t k = 0;
      for (const std::int64_t number : numbers) k = std::gcd(k, number);
      if (numbers.size() < 2 || k > most_groupings) continue;
      bits += static_cast<double>(numbers.size()) * std::log2(k);
    }
    return bits;
  }

  /// A total is half of the sum of its group, itself included. One that says Total of the whole
  /// file may be more, since platforms count rows in it that the report leaves out.
  [[nodiscard]] bool adds_up(std::size_t row, const Group& group, bool whole_file) const {
    const CellCounts excess = report_.rows()[row].counts * 2 - group.sum;
    const double rounding = 1e-9 * std::abs(group.sum.count);
    if (whole_file && has(row, CellSense::total)) return excess.count >= -rounding;
    return std::abs(excess.count) <= rounding && std::abs(excess.positives) <= rounding;
  }

  /// The subtotal of the rows that lack a field looks like a total over that field too. So does the
  /// one row that it sums which lacks the open fields as well.
  [[nodiscard]] std::optional<std::size_t> subtotal_among_wider(const Group& group) const {
    constexpr std::size_t most_tried = 16;
    const auto wider = std::span(group.wider);
    for (const std::size_t row : wider) {
      const CellCounts rest = report_.rows()[row].counts - group.sum;
      const auto is_rest = [&](std::size_t other) {
        return other != row && report_.rows()[other].counts == rest;
      };
      if (rest == CellCounts{} ||
          (group.size > 0 && wider.size() <= most_tried && std::ranges::any_of(wider, is_rest))) {
        return row;
      }
    }
    return std::nullopt;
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
      if (const auto subtotal = subtotal_among_wider(group)) found.push_back(*subtotal);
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
