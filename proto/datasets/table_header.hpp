#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "proto/datasets/table_options.hpp"

namespace clickodds {

/// How a sheet of counts arranges its columns. The header alone tells which it is:
///
///     field_a,value_a,field_b,value_b,count,positives        what `aggregate` writes
///     feature_1_id,feature_1_value,...,count,nb_clicks       Criteo's 2021 challenge
///     site,size,impressions,clicks,ctr                       a report, or one GROUP BY
///
/// Each may add `fold`. The header is also the first layout's version: a column that this program
/// does not know is refused, so that a later one cannot be misread.
struct TableHeader {
  /// The columns in which a row names a field and gives its value.
  struct Key {
    std::size_t field = 0;
    std::size_t value = 0;
  };

  /// Throws Failure for a header that fits no layout.
  TableHeader(std::span<const std::string_view> header, const TableOptions& options);

  /// Whether one of the names is that of displays or of clicks.
  static bool suggests_report(std::span<const std::string_view> header);
  /// How many of the names would mark a line as such a header.
  static std::size_t count_familiar(std::span<const std::string_view> header,
                                    const TableOptions& options);

  [[nodiscard]] bool is_report() const { return keys.empty(); }

  std::vector<std::string> names;
  std::size_t count = 0;
  std::size_t clicks = 0;
  std::optional<std::size_t> fold;
  std::vector<Key> keys;  ///< One or two, or none in a report.
  /// The rest, which in a report are its fields and its metrics. A column with no name, which is
  /// how pandas saves its index, is not among them.
  std::vector<std::size_t> others;
};

}  // namespace clickodds
