#include "proto/datasets/open_log.hpp"

#include <array>

#include "core/base/failure.hpp"
#include "proto/datasets/csv_sheet.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/libsvm.hpp"
#include "proto/datasets/line_reader.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "proto/datasets/sheet_reader.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {
namespace {

CountFamiliar familiar_to(const Schema& schema) {
  return [&schema](auto names) { return schema.count_familiar(names); };
}

/// Whether the daemon would read a JSON line as the user means it.
bool is_event_line(const Line& line, std::span<const std::string_view> keys, Schema& schema) {
  const LogOptions& options = schema.options();
  if (!options.positive.empty() || !options.weight.empty() || !options.split.empty()) return false;
  if (!options.label.empty() && options.label != "label") return false;
  if (is_among("_label", keys) && !is_among("label", keys)) return false;
  if (std::ranges::count(keys, "features") == 0) {
    constexpr std::array<std::string_view, 4> click_keys = {"click", "conversion", "ts",
                                                            "upstream_r"};
    constexpr std::array<std::string_view, 3> outcome_keys = {"outcome", "id", "ts"};
    const auto has_only = [&](std::span<const std::string_view> allowed) {
      return std::ranges::all_of(keys, [&](auto key) { return is_among(key, allowed); });
    };
    return has_only(click_keys) || (is_among("outcome", keys) && has_only(outcome_keys));
  }
  // It may have a label that only a file is allowed, such as "yes".
  Event event;
  LineDecoder decoder;
  decoder.set_flatten(schema.expected().flatten);
  const Verdict verdict = decoder.decode(line, event);
  if (!verdict || verdict->cause != Cause::label) return true;
  schema.open(keys, false, [](const std::string&) {});
  return FlatJsonDecoder(schema.expected().flatten).decode(line, schema, event).has_value();
}

/// Any first word would pass for a tag, so a header by `|` must have something else there.
bool looks_like_vw(const Line& line, bool may_be_header) {
  Event event;
  const std::size_t pipe = line.text.find('|');
  if (pipe == line.text.npos || line.text.find('\t') < pipe) return false;
  TextDecoder decoder;
  if (decoder.decode(line, event)) return false;
  const bool bare_tag = !event.labelled() && !event.id.empty() && line.first_mark() != '\'';
  return !bare_tag ||
         (!may_be_header && !event.terms.empty() && event.id.find_first_of(",;") == event.id.npos);
}

/// Goes by the first line that can only be of one format. Nothing stands for a sheet.
std::optional<LineReader::Syntax> find_syntax(LineSource& lines, Schema& schema,
                                              const Remark& remark) {
  using Syntax = LineReader::Syntax;
  constexpr std::size_t most_lines = 100;
  const bool json_only = schema.options().format == LogFormat::jsonl;
  std::optional<Syntax> fallback = json_only ? std::optional(Syntax::event_lines) : std::nullopt;
  for (std::size_t count = 0, offset = 0; count < most_lines && offset < 4 * max_line_bytes;) {
    const std::string_view raw = lines.look(offset);
    if (raw.empty()) break;
    offset += raw.size();
    const Line line = content_of(raw);
    const std::string_view text = trimmed(line.text);
    if (text.empty()) continue;
    if (count++ == 0 && (text == "[" || text == "{" || text.starts_with("[{"))) {
      throw Failure("the file is one JSON document, not an object a line: jq -c converts it");
    }
    if (text.starts_with('{')) {
      fallback = Syntax::event_lines;
      const auto keys = FlatJsonDecoder().keys_of(line);
      if (!keys) continue;
      const std::vector<std::string_view> names(keys->begin(), keys->end());
      if (is_event_line(line, names, schema)) return Syntax::event_lines;
      schema.open(names, false, remark);
      return is_among("_label", names) && !json_only ? Syntax::maybe_vw_json : Syntax::flat_json;
    }
    if (json_only) continue;
    if (looks_like_libsvm(text)) return Syntax::libsvm;
    const char delimiter = header_delimiter(text, schema.options(), familiar_to(schema));
    if ((delimiter == 0 || delimiter == '|') && looks_like_vw(line, delimiter == '|')) {
      return Syntax::event_lines;
    }
    if (delimiter != 0) return std::nullopt;
    if (text.find(" |") != text.npos) fallback = Syntax::event_lines;
  }
  return fallback;
}

}  // namespace

std::unique_ptr<RowReader> open_log(ReadBytes read, Schema& schema, const Remark& remark) {
  LogOptions options = schema.options();
  options.encoding = stream_encoding(read, options.encoding);
  LineSource lines(as_utf8(std::move(read), options.encoding));
  const bool sheet_flags = !options.columns.empty() || options.no_header || options.delimiter != 0;
  std::optional<LineReader::Syntax> syntax;
  if (options.format == LogFormat::vw) syntax = LineReader::Syntax::event_lines;
  if (options.format == LogFormat::libsvm) syntax = LineReader::Syntax::libsvm;
  if (options.format == LogFormat::jsonl || (options.format == LogFormat::detect && !sheet_flags)) {
    syntax = find_syntax(lines, schema, remark);
  }
  if (!syntax) {
    auto sheet = std::make_unique<CsvSheet>(std::move(lines), options, familiar_to(schema), remark);
    return std::make_unique<SheetReader>(std::move(sheet), schema, remark);
  }
  if (syntax == LineReader::Syntax::event_lines && !options.positive.empty()) {
    throw UsageError("--positive is not for Vowpal Wabbit text, whose labels are 1, 0 or -1");
  }
  return std::make_unique<LineReader>(std::move(lines), *syntax, schema, remark);
}

}  // namespace clickodds
