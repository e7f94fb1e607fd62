#pragma once

#include <string>
#include <vector>

#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/line_source.hpp"
#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// JSON lines as a sheet. Its columns are the keys of the first megabyte, since a warehouse leaves
/// out a key whose value is null.
class JsonSheet final : public Sheet {
 public:
  /// Throws Failure if a value there is nested.
  explicit JsonSheet(LineSource lines);

  bool next() override;
  [[nodiscard]] std::string_view text() override { return text_; }

 private:
  [[nodiscard]] std::size_t column_of(std::string_view key) const;

  LineSource lines_;
  FlatJsonDecoder json_;
  std::string_view text_;
  std::vector<std::string_view> values_;
};

}  // namespace clickodds
