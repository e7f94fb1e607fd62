#include "proto/datasets/line_reader.hpp"

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/libsvm.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {

LineReader::LineReader(LineSource lines, Syntax syntax, Schema& schema, const Remark& remark)
    : lines_(std::move(lines)),
      syntax_(syntax),
      schema_(schema),
      remarks_(remark),
      flat_(schema.expected().flatten),
      // Where every line needs a label, a first word such as 1:2 can only be one.
      libsvm_weighted_(syntax == Syntax::libsvm &&
                       (!schema.options().labels_unused || head_is_weighted())) {
  events_.set_flatten(schema.expected().flatten);
  events_.json().set_outcomes(schema.expected().outcomes.known);
}

bool LineReader::head_is_weighted() {
  constexpr std::size_t most_lines = 200;
  std::vector<std::string> head;
  for (std::size_t offset = 0; head.size() < most_lines && offset < max_line_bytes;) {
    const std::string_view raw = lines_.look(offset);
    if (raw.empty()) break;
    offset += raw.size();
    const std::string_view text = trimmed(content_of(raw).text);
    if (text.empty() || text.starts_with('#')) continue;
    if (!may_be_weighted(text)) return false;  // So that a pipe is not held up.
    head.emplace_back(text);
  }
  const bool weighted = must_be_weighted(head);
  if (!head.empty()) {
    remarks_.once("weights", "the first word of each line is read as {}",
                  weighted ? "label:weight" : "a feature, and not as label:weight");
  }
  return weighted;
}

bool LineReader::next() {
  while (!(row_ = lines_.take_row()).raw.empty()) {
    if (syntax_ != Syntax::libsvm || !trimmed(row_.raw).starts_with('#')) return true;
  }
  return false;
}

Verdict LineReader::decode(Event& event, std::size_t skim_bytes) {
  const Line line = content_of(row_.raw);
  if (line.too_long) return line_too_long();
  event.clear();
  if (syntax_ == Syntax::libsvm) {
    return decode_libsvm(line.text, libsvm_weighted_, schema_, libsvm_terms_, event);
  }
  Verdict verdict = syntax_ == Syntax::event_lines ? decode_event_line(line, event, skim_bytes)
                                                   : decode_flat_json(line, event);
  if (verdict && verdict->cause == Cause::encoding) {
    verdict->message += "; --encoding names another, such as windows-1252";
  }
  return verdict;
}

Verdict LineReader::decode_event_line(const Line& line, Event& event, std::size_t skim_bytes) {
  Verdict verdict = events_.decode(line, event, skim_bytes);
  if (line.first_mark() == '{') {
    if (!verdict && schema_.options().labels_unused)
      verdict = events_.json().require_one_impression();
    if (!verdict) remark_on_ignored(events_.json().ignored_keys());
  } else if (verdict && verdict->cause == Cause::label && schema_.options().labels_unused) {
    // Vowpal Wabbit too predicts for a line whose label it cannot read.
    return events_.decode(Line::of({line.text.substr(line.text.find('|'))}), event);
  }
  return verdict;
}

Verdict LineReader::decode_flat_json(const Line& line, Event& event) {
  if (auto rejection = flat_.decode(line, schema_, event)) return rejection;
  if (syntax_ == Syntax::maybe_vw_json) {
    const auto is_undeclared_number = [&](const Term& term) {
      const ExpectedFields& expected = schema_.expected();
      return term.x == 1 && parse_number(term.value) && term.field != "_label" &&
             !expected.bucket.contains(term.field) && !expected.numeric.contains(term.field);
    };
    if (std::ranges::any_of(event.terms, is_undeclared_number)) {
      throw Failure(
          "line {} looks like Vowpal Wabbit's JSON, whose numbers are amounts, and here they would "
          "be categories. Use its text format, or add --format jsonl if they are categories",
          row_.line);
    }
  }
  remark_on_ignored(flat_.ignored_keys());
  return {};
}

void LineReader::remark_on_ignored(std::span<const std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (remarks_.made(key) || schema_.expected().ignored.contains(key)) continue;
    remarks_.once(key, "the key {} in line {} is not learned, because it is outside features",
                  excerpt(key), row_.line);
  }
}

std::string LineReader::why_unlabelled() const {
  const std::string_view label = has_event_lines() ? "label" : std::string_view(schema_.label());
  const auto keys = FlatJsonDecoder().keys_of(content_of(row_.raw));
  if (!keys) return "the event has no label";
  if (is_among(label, *keys)) {
    return fmt::format("the event has no label: {} is empty", excerpt(label));
  }
  for (const std::string& key : *keys) {
    if (is_among(key, usual_labels) || key == "_label") {
      return fmt::format("the event has no label; if {0} holds it, add --label {0}", key);
    }
  }
  return fmt::format("the event has no label under {}; --label names another key", excerpt(label));
}

}  // namespace clickodds
