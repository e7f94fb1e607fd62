#include "proto/events/line_template.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/serial.hpp"
#include "core/base/text.hpp"
#include "proto/events/json_walk.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

/// What a string cannot hold and still be taken as it lies: also controls, and what is not ASCII.
constexpr CharSet ends_plain_string{{'"', '\\', '\\'}, ' '};

/// The size of the number, boolean or null that starts the text, or 0. Of a number that could
/// overflow, with an exponent or very many digits, it measures only the start, so that the line
/// does not fit and goes to the parser.
std::size_t bare_size(std::string_view text) {
  if (const std::size_t size = decimal_size(text.substr(0, longest_safe_decimal))) return size;
  return text.starts_with("null") || text.starts_with("true") ? 4
         : text.starts_with("false")                          ? 5
                                                              : 0;
}

/// Where a string ends that is not plain ASCII. The line's size, if the parser must read it.
[[gnu::noinline]] std::size_t end_of_accented(std::string_view line, Marks marks,
                                              std::size_t begin) {
  std::size_t end = begin;
  while ((end += marks.distance(end)) < line.size() && (line[end] & 0x80) != 0) ++end;
  const bool is_whole =
      end < line.size() && line[end] == '"' && is_utf8(line.substr(begin, end - begin));
  return is_whole ? end : line.size();
}

/// The token of a value that the parser has given, with its quotes.
std::string_view token_of(std::string_view value) {
  if (value.data()[-1] == '"') return {value.data() - 1, value.size() + 2};
  return {value.data(), value.empty() ? std::string_view("null").size() : value.size()};
}

}  // namespace

bool LineTemplate::Part::is_optional() const {
  return !is_scalar && before.find_first_of("{}[]") == before.npos;
}

/// It is false too for a line that leaves most of the gaps out, which deserves another template.
CLICKODDS_CLONED bool LineTemplate::fill(std::string_view line, Marks marks, bool& has_absent) {
  constexpr std::size_t few = 16;
  const char* const text = line.data();
  std::size_t may_leave_out = std::min(gaps_.size() / 2, line.size()) + few;
  std::size_t at = 0;
  for (std::size_t last_value = 0; const Gap& gap : gaps_) {
    std::size_t begin = at + gap.before.size();
    std::size_t size = 0;
    if (!gap.before.is_at(line, at) || begin >= line.size()) [[unlikely]] {
      if (!gap.is_optional || may_leave_out-- == 0) return false;
      gap.term->value = {};
      has_absent = true;
      continue;
    }
    if (text[begin] == '"') [[likely]] {
      ++begin;
      size = marks.distance(begin, std::exchange(last_value, begin));
      if (text[begin + size] != '"') [[unlikely]]
        size = end_of_accented(line, marks, begin) - begin;
      at = begin + size + 1;
      if (at > line.size()) [[unlikely]]
        return false;
    } else {
      at = begin + (size = bare_size(line.substr(begin)));
      if (size == 0) return false;
      if (text[begin] == 'n') size = 0;
    }
    gap.term->value = {text + begin, size};
    if (size == 0) [[unlikely]]
      has_absent = true;
  }
  return line.substr(at) == ending_;
}

bool LineTemplate::read(Padded line, Event& event) {
  bool has_absent = false;
  const bool fits =
      !gaps_.empty() && fill(line.text, find_marks(line, ends_plain_string, marks_), has_absent);
  misses_ = fits ? 0 : misses_ + 1;
  if (!fits) return false;
  event.terms = terms_;
  event.layout = {layout_id_};
  if (has_absent) list_sent_terms(event);
  return true;
}

/// As from the parser, a null or an empty string is an absent term, and what is left out is none.
void LineTemplate::list_sent_terms(Event& event) {
  std::size_t count = 0;
  for (std::uint32_t column = 0; const Term& term : terms_) {
    sent_[count] = term;
    sent_[count].x = term.value.empty() ? 0 : 1;
    columns_[count] = column++;
    count += term.value.data() == nullptr ? 0 : 1;
  }
  event.terms = std::span(sent_).first(count);
  event.layout.columns = std::span(columns_).first(count);
}

bool LineTemplate::learn(std::string_view line, std::span<const Term> terms,
                         std::span<const Term> scalars) {
  std::vector<Part> parts;
  const char* at = line.data();
  while (!terms.empty() || !scalars.empty()) {
    const bool is_scalar =
        terms.empty() ||
        (!scalars.empty() && std::less()(scalars[0].value.data(), terms[0].value.data()));
    std::span<const Term>& next = is_scalar ? scalars : terms;
    const Term& term = std::exchange(next, next.subspan(1))[0];
    if (term.value.data() == nullptr) continue;
    const std::string_view token = token_of(term.value);
    parts.push_back({{at, token.data()}, std::string(term.field), is_scalar});
    at = token.end();
    if (trimmed({at, line.end()}).starts_with(':')) return false;  // It is the name of an amount.
  }

  // A few odd lines do not displace the template.
  constexpr std::uint64_t patience = 4;
  const std::string_view ending(at, line.end());
  std::vector<Part> merged = ending == ending_ ? merged_with(parts) : std::vector<Part>{};
  if (merged.empty() && !parts_.empty() && misses_ < patience) return false;
  parts_ = std::move(merged.empty() ? parts : merged);
  ending_ = ending;
  lay_out();
  return true;
}

/// The parts of both. None if they differ in a part that is not optional, or if those that the
/// others lack would be the most.
std::vector<LineTemplate::Part> LineTemplate::merged_with(const std::vector<Part>& others) const {
  constexpr std::size_t most_parts = 1000;  // Merging takes their square.
  if (others.size() > most_parts) return {};
  std::vector<Part> merged;
  auto own = parts_.begin();
  for (const Part& other : others) {
    const auto is_same = [&](const Part& part) { return part.before == other.before; };
    const auto found = std::find_if(
        own, parts_.end(), [&](const Part& part) { return is_same(part) || !part.is_optional(); });
    if (found != parts_.end() && is_same(*found)) {
      merged.insert(merged.end(), std::exchange(own, found + 1), found + 1);
    } else if (other.is_optional()) {
      merged.push_back(other);
    } else {
      return {};
    }
  }
  merged.insert(merged.end(), own, parts_.end());
  const bool fits = std::all_of(own, parts_.end(), std::mem_fn(&Part::is_optional));
  return fits && merged.size() <= 2 * others.size() ? merged : std::vector<Part>{};
}

void LineTemplate::lay_out() {
  gaps_.clear();
  for (std::vector<Term>* terms : {&terms_, &scalars_}) {
    terms->clear();
    terms->reserve(parts_.size());  // So that they stay where the gaps point.
  }
  for (const Part& part : parts_) {
    Term& term = (part.is_scalar ? scalars_ : terms_).emplace_back(part.field);
    gaps_.push_back({Literal(part.before), &term, part.is_optional()});
  }
  sent_.resize(terms_.size());
  columns_.resize(terms_.size());
  layout_id_ = new_serial();
}

}  // namespace clickodds
