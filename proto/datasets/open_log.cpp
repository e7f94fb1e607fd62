#include "proto/datasets/open_log.hpp"

#include <array>

#include "core/base/failure.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/libsvm.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "proto/datasets/sheet_reader.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {
namespace {

/// Formats that have one event a line.
class LineReader final : public RowReader {
 public:
  enum class Syntax : std::uint8_t { event_lines, flat_json, libsvm };

  LineReader(LineSource lines, Syntax syntax, Schema& schema)
      : RowReader(std::move(lines)), syntax_(syntax), schema_(schema) {}

  bool next() override {
    while (next_line()) {
      if (syntax_ != Syntax::libsvm || !trimmed(row_.raw).starts_with('#')) return true;
    }
    return false;
  }

  Verdict decode(Event& event, bool skim_negative) override {
    Verdict verdict = decode_line(content_of(row_.raw), event, skim_negative);
    if (verdict && verdict->cause == Cause::encoding) {
      verdict->message += "; --encoding names another, such as windows-1252";
    }
    return verdict;
  }

  [[nodiscard]] bool has_event_lines() const override { return syntax_ == Syntax::event_lines; }

 private:
  Verdict decode_line(const Line& line, Event& event, bool skim_negative) {
    if (syntax_ == Syntax::event_lines) return events_.decode(line, event, skim_negative);
    if (line.too_long) return line_too_long();
    event.clear();
    return syntax_ == Syntax::libsvm ? decode_libsvm(line.text, schema_, libsvm_terms_, event)
                                     : flat_.decode(line, schema_, event);
  }

  Syntax syntax_;
  Schema& schema_;
  LineDecoder events_;
  FlatJsonDecoder flat_;
  std::vector<Term> libsvm_terms_;
};

/// Whether the daemon would read a JSON line as the user means it.
bool is_event_line(const Line& line, std::span<const std::string_view> keys, Schema& schema) {
  const LogOptions& options = schema.options();
  if (!options.positive.empty() || !options.weight.empty()) return false;
  if (!options.label.empty() && options.label != "label") return false;
  if (std::ranges::count(keys, "features") == 0) {
    constexpr std::array<std::string_view, 3> click_keys = {"click", "ts", "upstream_r"};
    return std::ranges::all_of(keys, [&](auto key) { return is_among(key, click_keys); });
  }
  // It may have a label that only a file is allowed, such as "yes".
  Event event;
  const Verdict verdict = LineDecoder().decode(line, event);
  if (!verdict || verdict->cause != Cause::label) return true;
  schema.open(keys, false, [](const std::string&) {});
  return FlatJsonDecoder().decode(line, schema, event).has_value();
}

bool looks_like_vw(const Line& line) {
  Event event;
  const std::size_t pipe = line.text.find('|');
  return pipe != line.text.npos && line.text.find('\t') > pipe &&
         !TextDecoder().decode(line, event);
}

/// Goes by the first line that can only be of one format. Nothing stands for a table.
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
      return Syntax::flat_json;
    }
    if (json_only) continue;
    if (looks_like_libsvm(text)) return Syntax::libsvm;
    const char delimiter = header_delimiter(text, schema);
    if ((delimiter == 0 || delimiter == '|') && looks_like_vw(line)) return Syntax::event_lines;
    if (delimiter != 0) return std::nullopt;
    if (text.find(" |") != text.npos) fallback = Syntax::event_lines;
  }
  return fallback;
}

}  // namespace

std::unique_ptr<RowReader> open_log(ReadBytes read, Schema& schema, const Remark& remark) {
  const LogOptions& options = schema.options();
  LineSource lines(as_utf8(std::move(read), options.encoding));
  const bool table_flags = !options.columns.empty() || options.no_header || options.delimiter != 0;
  std::optional<LineReader::Syntax> syntax;
  if (options.format == LogFormat::vw) syntax = LineReader::Syntax::event_lines;
  if (options.format == LogFormat::libsvm) syntax = LineReader::Syntax::libsvm;
  if (options.format == LogFormat::jsonl || (options.format == LogFormat::detect && !table_flags)) {
    syntax = find_syntax(lines, schema, remark);
  }
  if (!syntax) return std::make_unique<SheetReader>(std::move(lines), schema, remark);
  if (syntax == LineReader::Syntax::event_lines && !options.positive.empty()) {
    throw UsageError("--positive is not for Vowpal Wabbit text, whose labels are 1, 0 or -1");
  }
  return std::make_unique<LineReader>(std::move(lines), *syntax, schema);
}

}  // namespace clickodds
