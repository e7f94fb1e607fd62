#include "proto/datasets/sheet_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/text.hpp"
#include "proto/datasets/csv.hpp"
#include "proto/datasets/numbers.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

using Head = std::span<const std::string>;

std::string possible_delimiters(const LogOptions& options) {
  if (options.delimiter != 0) return {options.delimiter};
  const bool tabs = options.format == LogFormat::tsv || options.format == LogFormat::criteo;
  return tabs ? "\t" : ",;\t|\1";
}

struct Shape {
  char delimiter = ',';
  std::size_t width = 1;
};

/// The delimiter that cuts the most lines into one number of cells, and that number.
Shape commonest_shape(Head head, std::string_view delimiters) {
  Shape best{delimiters[0]};
  std::pair<std::size_t, std::size_t> best_score;
  for (const char delimiter : delimiters) {
    CsvSplitter splitter(delimiter);
    std::map<std::size_t, std::size_t> lines_by_width;
    for (const std::string& line : head) {
      if (splitter.split(line) != CsvSplitter::Outcome::whole) continue;
      const std::size_t width = splitter.cells().size();
      const std::pair score{++lines_by_width[width], width};
      if (width == 1 || score <= best_score) continue;
      best = {delimiter, width};
      best_score = score;
    }
  }
  return best;
}

struct HeaderGuess {
  std::pair<std::size_t, std::size_t> score;  ///< Familiar names, then all names.
  char delimiter = 0;
};

HeaderGuess as_header(std::string_view line, const LogOptions& options,
                      const CountFamiliar& familiar) {
  HeaderGuess best;
  std::string delimiters = possible_delimiters(options);
  if (delimiters.size() > 1) delimiters += "^~";  // In other lines they may be within a cell.
  for (const char delimiter : delimiters) {
    CsvSplitter splitter(delimiter);
    splitter.split(line);
    const auto cells = splitter.cells();
    const HeaderGuess guess{{familiar(cells), cells.size()}, delimiter};
    if (guess.score.first > 0 && guess.score > best.score) best = guess;
  }
  return best;
}

/// Whether the last of these lines is a row of data: it has a number, below a line that fills every
/// column. Its values may still be familiar, as they are when fields are named by numbers.
bool ends_in_data(Head lines, Shape shape) {
  CsvSplitter splitter(shape.delimiter);
  splitter.split(lines.back());
  if (std::ranges::none_of(splitter.cells(), [](auto c) { return parse_number(c).has_value(); })) {
    return false;
  }
  return std::ranges::any_of(lines.first(lines.size() - 1), [&](const std::string& line) {
    splitter.split(line);
    const auto cells = splitter.cells();  // The first may be the index of pandas, with no name.
    return cells.size() == shape.width && !trimmed(line).empty() &&
           std::ranges::none_of(cells.subspan(1), &std::string_view::empty);
  });
}

std::vector<std::string> numbered(std::string_view prefix, std::size_t count) {
  std::vector<std::string> names;
  for (std::size_t i = 1; i <= count; ++i) names.push_back(fmt::format("{}{}", prefix, i));
  return names;
}

std::vector<std::string> given_names(const LogOptions& options, std::size_t width) {
  if (!options.columns.empty()) return options.columns;
  if (options.no_header) return numbered("", width);
  if (options.format != LogFormat::criteo) return {};
  std::vector<std::string> names = criteo_count_fields();
  for (std::string& name : numbered("C", 26)) names.push_back(std::move(name));
  if (width != names.size()) names.insert(names.begin(), "label");  // Its test sets have none.
  return names;
}

/// Tells a column of ids such as 10006,10063 from one of numbers with a decimal comma.
class ListSigns {
 public:
  void add(std::string_view cell) {
    const std::size_t comma = cell.find(',');
    if (comma == cell.npos) return;
    if (!is_local_number(cell, DecimalMark::comma)) {
      has_list_ |= !is_local_number(cell, DecimalMark::point);
      return;
    }
    // A price has few digits after its comma, and a rate has few before it.
    constexpr std::size_t id_digits = 3;
    const bool like_ids = std::min(comma, cell.size() - comma - 1) >= id_digits &&
                          cell.find_first_not_of("0123456789,") == cell.npos;
    (like_ids ? has_id_pair_ : has_decimal_) = true;
  }

  [[nodiscard]] bool show_lists() const { return has_list_ || (has_id_pair_ && !has_decimal_); }

 private:
  bool has_list_ = false;
  bool has_id_pair_ = false;
  bool has_decimal_ = false;
};

}  // namespace

SheetLayout SheetLayout::of(Head head, const LogOptions& options, const CountFamiliar& familiar) {
  const Shape shape = commonest_shape(head, possible_delimiters(options));
  SheetLayout layout{.delimiter = shape.delimiter, .names = given_names(options, shape.width)};

  HeaderGuess best;
  for (std::size_t i = 0; layout.names.empty() && i < head.size(); ++i) {
    const HeaderGuess guess = as_header(head[i], options, familiar);
    if (guess.score <= best.score || ends_in_data(head.first(i + 1), shape)) continue;
    best = guess;
    layout.delimiter = guess.delimiter;
    layout.titles = i;
  }
  if (best.delimiter == 0 && shape.width > 1) {
    const auto has_cells = [&](auto& line) { return line.find(shape.delimiter) != line.npos; };
    layout.titles = std::ranges::find_if(head, has_cells) - head.begin();
  }
  return layout;
}

char header_delimiter(std::string_view line, const LogOptions& options,
                      const CountFamiliar& familiar) {
  return as_header(line, options, familiar).delimiter;
}

void study_numbers(Head rows, char delimiter, SheetShape& shape) {
  CsvSplitter splitter(delimiter);
  std::vector<ListSigns> signs(shape.columns.size());
  for (const std::string& row : rows) {
    splitter.split(row);
    for (std::size_t i = 0; i < std::min(signs.size(), splitter.cells().size()); ++i) {
      shape.columns[i].marks.add(splitter.cells()[i]);
      signs[i].add(splitter.cells()[i]);
    }
  }
  MarkTally all;
  for (std::size_t i = 0; i < signs.size(); ++i) {
    shape.columns[i].lists = signs[i].show_lists();
    if (!shape.columns[i].lists) all += shape.columns[i].marks;
  }
  // Beside decimal commas there may be versions such as 10.2; but beside commas between cells, or
  // tabs, 3,4 may as well be a list.
  shape.semicolons = delimiter == ';';
  shape.decimal = shape.semicolons && all.commas > 0 ? DecimalMark::comma : all.commoner();
}

std::vector<std::string> criteo_count_fields() {
  return numbered("I", 13);
}

}  // namespace clickodds
