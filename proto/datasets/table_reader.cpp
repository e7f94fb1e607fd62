#include "proto/datasets/table_reader.hpp"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/failure.hpp"
#include "proto/datasets/csv.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/line_source.hpp"
#include "proto/datasets/table_header.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

char commonest_delimiter(std::string_view header) {
  return std::ranges::max({',', '\t', ';'}, {},
                          [&](char c) { return std::ranges::count(header, c); });
}

/// The lines of one record: several, if a quoted cell holds line breaks.
struct RecordExtent {
  std::size_t bytes = 0;
  std::size_t lines = 0;
};

RecordExtent split_record(LineSource& source, CsvSplitter& splitter) {
  RecordExtent extent;
  for (bool in_quotes = true; in_quotes;) {
    const std::string_view line = source.look(extent.bytes);
    if (line.empty()) throw Failure("a quote is never closed");
    extent = {extent.bytes + line.size(), extent.lines + 1};
    if (extent.bytes > max_line_bytes) {
      throw Failure("the row is longer than the limit of {} bytes", max_line_bytes);
    }
    if (!is_utf8(line)) throw Failure("the row is not valid UTF-8");
    if (extent.lines > 1 && line.find('"') == line.npos) continue;
    const auto outcome = splitter.split(content_of(source.ahead(extent.bytes)).text);
    if (outcome == CsvSplitter::Outcome::text_after_quote) {
      throw Failure(R"(text follows a closing quote; a quote inside a value is written "")");
    }
    in_quotes = outcome == CsvSplitter::Outcome::open_quote;
  }
  return extent;
}

}  // namespace

void read_tables(ReadBytes read, TableBuilder& builder) {
  LineSource source(as_utf8(std::move(read), {}));
  CsvSplitter splitter(commonest_delimiter(source.look()));
  std::optional<TableHeader> header;
  while (!source.look().empty()) {
    try {
      const auto [bytes, lines] = split_record(source, splitter);
      const auto cells = splitter.cells();
      const bool blank = std::ranges::all_of(cells, &std::string_view::empty);
      if (!blank && !header) header.emplace(cells);
      // Part files that were joined end to end repeat the header.
      if (!blank && !std::ranges::equal(cells, header->columns())) header->add_row(cells, builder);
      source.advance(bytes, lines);
    } catch (const Failure& failure) {
      throw Failure("line {}: {}{}", source.line_number(), failure.what(),
                    header ? "" : ". If this is a log, make tables of it with aggregate");
    }
  }
}

}  // namespace clickodds
