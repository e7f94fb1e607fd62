#include "proto/datasets/json_sheet.hpp"

#include <algorithm>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {

JsonSheet::JsonSheet(LineSource lines) : lines_(std::move(lines)) {
  constexpr std::size_t most_columns = 1000;
  shape_.decimal = DecimalMark::point;
  const auto add_column = [&](std::string_view key, std::string_view value) {
    const std::size_t column = column_of(key);
    if (column == most_columns) return reject(Cause::limit, "there are over {} keys", most_columns);
    if (column == shape_.columns.size()) shape_.columns.push_back({std::string(key)});
    shape_.columns[column].marks.add(value);
    return Verdict{};
  };
  for (std::size_t offset = 0, number = 1; offset < max_line_bytes; ++number) {
    const std::string_view raw = lines_.look(offset);
    if (raw.empty()) break;
    offset += raw.size();
    const Line line = content_of(raw);
    if (line.blank() || line.too_long) continue;
    if (const Verdict flaw = json_.for_each_scalar(line, add_column)) {
      throw Failure("line {}: {}. If this is a log, make tables of it with aggregate", number,
                    flaw->message);
    }
  }
}

std::size_t JsonSheet::column_of(std::string_view key) const {
  return std::ranges::find(shape_.columns, key, &SheetColumn::name) - shape_.columns.begin();
}

bool JsonSheet::next() {
  const Row row = lines_.take_row();
  if (row.raw.empty()) return false;
  text_ = row.raw;
  line_ = row.line;
  values_.assign(shape_.columns.size(), {});
  const auto set_cell = [&](std::string_view key, std::string_view value) {
    const std::size_t column = column_of(key);
    if (column == values_.size()) {
      return reject(Cause::syntax, "the key {} is in none of the first lines", excerpt(key));
    }
    values_[column] = value;
    return Verdict{};
  };
  const Line line = content_of(text_);
  flaw_ = line.too_long ? line_too_long() : json_.for_each_scalar(line, set_cell);
  cells_ = std::span(values_).first(flaw_ ? 0 : values_.size());
  return true;
}

}  // namespace clickodds
