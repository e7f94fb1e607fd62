#include "proto/datasets/table_header.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/values.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

/// Far above any real count, and low enough that a float holds the product of two.
constexpr double max_table_count = 1e15;

}  // namespace

TableHeader::TableHeader(std::span<const std::string_view> header)
    : header_(header.begin(), header.end()), count_(require("count")), fold_(find("fold")) {
  for (const std::string& name : header_) {
    if (std::ranges::count(header_, name) > 1) {
      throw Failure("the header has the column {} twice", excerpt(name));
    }
  }

  if (find("feature_1_id")) {
    // Its other columns, such as nb_sales, are other labels.
    positives_ = require("nb_clicks");
    keys_.push_back({require("feature_1_value"), find("feature_1_id")});
    if (find("feature_2_id")) keys_.push_back({require("feature_2_value"), find("feature_2_id")});
  } else if (find("field_a")) {
    positives_ = require("positives");
    keys_ = {{require("value_a"), require("field_a")}, {require("value_b"), require("field_b")}};
    if (const auto unused = unused_columns(); !unused.empty()) {
      throw Failure("the column {} is unknown to this version", excerpt(header_[unused.front()]));
    }
  } else {
    positives_ = require(find("positives") ? "positives" : "clicks");
    for (const std::size_t column : unused_columns()) keys_.push_back({column, {}});
    if (keys_.empty() || keys_.size() > 2) {
      throw Failure("a GROUP BY result needs one or two columns besides count and clicks, not {}",
                    keys_.size());
    }
  }
}

void TableHeader::add_row(std::span<const std::string_view> row, TableBuilder& builder) const {
  if (row.size() != header_.size()) {
    throw Failure("the row has {} columns and the header {}", row.size(), header_.size());
  }
  const auto read = [&](const Key& key) {
    return FieldValue{key.field ? row[*key.field] : header_[key.value],
                      category_name(row[key.value])};
  };
  const FieldValue a = read(keys_.front());
  const FieldValue b = keys_.size() == 2 ? read(keys_.back()) : FieldValue{};
  if (a.field.empty()) throw Failure("the first field has no name");
  if (b.field.empty() && !b.value.empty()) {
    throw Failure("the second value, {}, has no field", excerpt(b.value));
  }
  builder.add(a, b.field.empty() ? std::nullopt : std::optional(b),
              fold_ ? category_name(row[*fold_]) : "0",
              {number(row, count_), number(row, positives_)});
}

std::optional<std::size_t> TableHeader::find(std::string_view name) const {
  // Some databases write column names in capitals.
  const auto found = std::ranges::find_if(header_, [&](auto& h) { return same_word(h, name); });
  if (found == header_.end()) return std::nullopt;
  return static_cast<std::size_t>(found - header_.begin());
}

std::size_t TableHeader::require(std::string_view name) const {
  if (const auto column = find(name)) return *column;
  throw Failure("the header has no column {}, so this is not a count table", name);
}

/// A column with no name, which is how pandas saves its index, is not counted.
std::vector<std::size_t> TableHeader::unused_columns() const {
  std::vector<std::size_t> unused;
  for (std::size_t column = 0; column < header_.size(); ++column) {
    const bool is_key = std::ranges::any_of(
        keys_, [&](const Key& key) { return key.value == column || key.field == column; });
    const bool is_measure = column == count_ || column == positives_ || column == fold_;
    if (!is_key && !is_measure && !header_[column].empty()) unused.push_back(column);
  }
  return unused;
}

double TableHeader::number(std::span<const std::string_view> row, std::size_t column) const {
  const std::optional<double> number = parse_number(row[column]);
  if (number && std::abs(*number) <= max_table_count) return *number;
  throw Failure("{} must be a number of at most {:g}, not {}", header_[column], max_table_count,
                excerpt(row[column]));
}

}  // namespace clickodds
