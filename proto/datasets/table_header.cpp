#include "proto/datasets/table_header.hpp"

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

std::size_t require_measure(HeaderNames header, const std::string& given, HeaderNames usual,
                            std::string_view what) {
  if (const auto column = find_measure(header, given, usual)) return *column;
  throw Failure(
      "the header has no column {}; the columns are {}. Name the right one with --{}-column. If "
      "this is a log, make tables of it with aggregate",
      given.empty() ? what : given, list_some(header), what);
}

}  // namespace

TableHeader::TableHeader(HeaderNames header, const TableOptions& options)
    : names(header.begin(), header.end()),
      count(require_measure(header, options.count_column, usual_counts, "count")),
      clicks(require_measure(header, options.clicks_column, usual_clicks, "clicks")),
      fold(find_column(header, "fold")) {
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

bool TableHeader::has_counts(HeaderNames header, const TableOptions& options) {
  return find_measure(header, options.count_column, usual_counts) &&
         find_measure(header, options.clicks_column, usual_clicks);
}

std::size_t TableHeader::count_familiar(HeaderNames header, const TableOptions& options) {
  return (find_measure(header, options.count_column, usual_counts) ? 1 : 0) +
         (find_measure(header, options.clicks_column, usual_clicks) ? 1 : 0);
}

}  // namespace clickodds
