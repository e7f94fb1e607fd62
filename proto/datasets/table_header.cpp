#include "proto/datasets/table_header.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

using HeaderNames = std::span<const std::string_view>;

// The first that a header has is the one.
constexpr std::array<std::string_view, 6> usual_counts = {"count", "impressions", "impr.",
                                                          "impr",  "imps",        "displays"};
constexpr std::array<std::string_view, 5> usual_clicks = {"positives", "clicks", "nb_clicks",
                                                          "link clicks", "clicks (all)"};

/// In any letter case, and with spaces for underscores, as databases and spreadsheets write them.
std::optional<std::size_t> find_column(HeaderNames header, std::string_view name) {
  const auto joined = [](std::string_view words) {
    std::string text(words);
    std::ranges::replace(text, ' ', '_');
    return text;
  };
  const auto found =
      std::ranges::find_if(header, [&](auto h) { return same_word(joined(h), joined(name)); });
  if (found == header.end()) return std::nullopt;
  return static_cast<std::size_t>(found - header.begin());
}

std::optional<std::size_t> find_measure(HeaderNames header, const std::string& given,
                                        HeaderNames usual) {
  if (!given.empty()) return find_column(header, given);
  for (const std::string_view name : usual) {
    if (const auto column = find_column(header, name)) return column;
  }
  return std::nullopt;
}

/// The first column whose name has one of these words, as `Column.AD_SERVER_CLICKS` has.
std::optional<std::string_view> find_by_word(HeaderNames header, HeaderNames words) {
  for (const std::string_view name : header) {
    const auto is_wanted = [&](std::string_view word) { return is_among(word, words); };
    if (std::ranges::any_of(words_of(name), is_wanted)) return name;
  }
  return std::nullopt;
}

/// Names every flag that is missing at once, with the likely column where there is one.
void require_measures(HeaderNames header, const TableOptions& options) {
  std::vector<std::string> missing;
  std::string flags;
  const auto require = [&](const std::string& given, HeaderNames usual, std::string_view what) {
    if (find_measure(header, given, usual)) return;
    missing.emplace_back(given.empty() ? what : given);
    const std::string_view likely = find_by_word(header, usual).value_or("COLUMN");
    flags += fmt::format(" --{0}-column {2}{1}{2}", what, excerpt(likely),
                         likely.find_first_of(" ()") == likely.npos ? "" : "'");
  };
  require(options.count_column, usual_counts, "count");
  require(options.clicks_column, usual_clicks, "clicks");
  if (missing.empty()) return;
  throw Failure(
      "the header has no column {}; the columns are {}. For a report, add{}. A log needs a label, "
      "and aggregate makes its tables",
      fmt::join(missing, " or "), list_some(header), flags);
}

}  // namespace

TableHeader::TableHeader(HeaderNames header, const TableOptions& options)
    : names(header.begin(), header.end()), fold(find_column(header, "fold")) {
  require_measures(header, options);
  count = *find_measure(header, options.count_column, usual_counts);
  clicks = *find_measure(header, options.clicks_column, usual_clicks);
  if (count == clicks) throw Failure("{} cannot be both the count and the clicks", names[count]);
  const auto require = [&](std::string_view name) {
    if (const auto column = find_column(header, name)) return *column;
    throw Failure("the header has no column {}, so this is not a count table", name);
  };
  const bool own_layout = find_column(header, "field_a").has_value();
  if (own_layout) {
    keys = {{require("field_a"), require("value_a")}, {require("field_b"), require("value_b")}};
  } else if (find_column(header, "feature_1_id")) {
    // Its other columns, such as nb_sales, are other labels.
    keys = {{require("feature_1_id"), require("feature_1_value")}};
    if (find_column(header, "feature_2_id")) {
      keys.push_back({require("feature_2_id"), require("feature_2_value")});
    }
  }

  for (std::size_t column = 0; column < header.size(); ++column) {
    if (header[column].empty()) continue;
    if (std::ranges::count(header, header[column]) > 1) {
      throw Failure("the header has the column {} twice", excerpt(header[column]));
    }
    const bool is_key = std::ranges::any_of(
        keys, [&](const Key& key) { return key.value == column || key.field == column; });
    if (is_key || column == count || column == clicks || column == fold) continue;
    if (own_layout)
      throw Failure("the column {} is unknown to this version", excerpt(names[column]));
    others.push_back(column);
  }
  if (keys.empty() && others.empty()) throw Failure("the table has no column for a field");
}

bool TableHeader::suggests_report(HeaderNames header) {
  if (count_familiar(header, {}) == 2) return true;
  // A line of Vowpal Wabbit's starts with its label, and a log may have a column `item_count`.
  if (header.empty() || header[0].find_first_of("+-0123456789") == 0) return false;
  return find_by_word(header, HeaderNames(usual_counts).subspan(1)) ||
         find_measure(header, "", usual_clicks);
}

std::size_t TableHeader::count_familiar(HeaderNames header, const TableOptions& options) {
  return (find_measure(header, options.count_column, usual_counts) ? 1 : 0) +
         (find_measure(header, options.clicks_column, usual_clicks) ? 1 : 0);
}

}  // namespace clickodds
