#include "proto/datasets/sheet_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "proto/datasets/csv.hpp"
#include "proto/datasets/numbers.hpp"

namespace clickodds {
namespace {

using Head = std::span<const std::string>;

std::string possible_delimiters(const LogOptions& options) {
  if (options.delimiter != 0) return {options.delimiter};
  const bool tabs = options.format == LogFormat::tsv || options.format == LogFormat::criteo;
  return tabs ? "\t" : ",;\t|";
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

HeaderGuess as_header(std::string_view line, const Schema& schema) {
  HeaderGuess best;
  for (const char delimiter : possible_delimiters(schema.options())) {
    CsvSplitter splitter(delimiter);
    splitter.split(line);
    const auto cells = splitter.cells();
    const HeaderGuess guess{{schema.count_familiar(cells), cells.size()}, delimiter};
    if (guess.score.first > 0 && guess.score > best.score) best = guess;
  }
  return best;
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

/// A mark counts only where the other reading is impossible, as in 12,5 or 0.125.
DecimalMark find_decimal_mark(Head rows, char delimiter) {
  CsvSplitter splitter(delimiter);
  std::size_t points = 0;
  std::size_t commas = 0;
  for (const std::string& row : rows) {
    splitter.split(row);
    for (const std::string_view cell : splitter.cells()) {
      const bool point = is_local_number(cell, DecimalMark::point);
      if (point != is_local_number(cell, DecimalMark::comma)) ++(point ? points : commas);
    }
  }
  if (points == 0 && commas == 0) return DecimalMark::detect;
  // Beside decimal commas there may be versions such as 10.2; but beside commas between cells, or
  // tabs, 3,4 may as well be a list.
  return commas > (delimiter == ';' ? 0 : points) ? DecimalMark::comma : DecimalMark::point;
}

}  // namespace

SheetLayout SheetLayout::of(Head head, const Schema& schema) {
  const LogOptions& options = schema.options();
  const Shape shape = commonest_shape(head, possible_delimiters(options));
  SheetLayout layout{.delimiter = shape.delimiter, .names = given_names(options, shape.width)};

  HeaderGuess best;
  for (std::size_t i = 0; layout.names.empty() && i < head.size(); ++i) {
    const HeaderGuess guess = as_header(head[i], schema);
    if (guess.score <= best.score) continue;
    best = guess;
    layout.delimiter = guess.delimiter;
    layout.titles = i;
  }
  if (best.delimiter == 0 && shape.width > 1) {
    const auto has_cells = [&](auto& line) { return line.find(shape.delimiter) != line.npos; };
    layout.titles = std::ranges::find_if(head, has_cells) - head.begin();
  }
  layout.decimal = options.decimal != DecimalMark::detect
                       ? options.decimal
                       : find_decimal_mark(head.subspan(layout.titles), layout.delimiter);
  return layout;
}

char header_delimiter(std::string_view line, const Schema& schema) {
  return as_header(line, schema).delimiter;
}

std::vector<std::string> criteo_count_fields() {
  return numbered("I", 13);
}

}  // namespace clickodds
