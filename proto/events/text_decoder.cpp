#include "proto/events/text_decoder.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/cloned.hpp"
#include "core/base/text.hpp"
#include "proto/events/scan.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

constexpr std::string_view blanks = " \t";

/// Takes the first word off `text`. Empty when there is none.
std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* const begin = std::ranges::find_if_not(text, is_blank);
  const auto* const end = std::find_if(begin, text.end(), is_blank);
  text = {end, text.end()};
  return {begin, end};
}

/// What comes before the first pipe. A word that touches the pipe is the tag, unless it is alone
/// and can only have been meant as the label.
Verdict read_head(std::string_view head, Event& event) {
  const std::string_view label = take_word(head);
  if (label.empty()) return {};
  if (label.starts_with('\'') && head.find_first_not_of(blanks) == head.npos) {
    event.id = label.substr(1);
    return {};
  }
  if (auto rejection = read_label(label, event)) return rejection;

  bool weighted = false;
  for (std::string_view word; !(word = take_word(head)).empty();) {
    if (!event.id.empty()) return reject(Cause::syntax, "{} follows the tag", excerpt(word));
    if (word.starts_with('\'') || head.empty()) {
      event.id = word.substr(word.starts_with('\'') ? 1 : 0);
    } else if (std::exchange(weighted, true)) {
      return reject(Cause::syntax, "a base prediction ({}) is not supported", excerpt(word));
    } else if (auto rejection = read_weight(word, event)) {
      return rejection;
    }
  }
  return {};
}

/// Whether text holds only ASCII words without values, which nothing can be wrong with.
CLICKODDS_CLONED bool is_simple(std::string_view text) {
  using Bytes = signed char __attribute__((vector_size(32)));
  using Words = std::uint64_t __attribute__((vector_size(32)));
  if (text.size() < sizeof(Bytes)) {
    return std::ranges::none_of(text, [](signed char c) { return c == ':' || c < ' '; });
  }
  Words found{};
  const std::size_t last = text.size() - sizeof(Bytes);
  for (std::size_t at = 0; at < text.size(); at += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, &text[std::min(at, last)], sizeof bytes);
    found |= reinterpret_cast<Words>((bytes == ':') | (bytes < ' '));
  }
  return (found[0] | found[1] | found[2] | found[3]) == 0;
}

/// Calls `visit(word, opens_namespace)` for the words of text that starts at a pipe. A pipe
/// followed by a blank gives an empty word.
template <class Visit>
void for_each_word(std::string_view text, Visit visit) {
  const char* word = text.data() + 1;
  const auto end_word = [&](const char* end) {
    const bool opens_namespace = word[-1] == '|';
    if (opens_namespace || end != word) visit(std::string_view(word, end), opens_namespace);
    word = end + 1;
  };
  text.remove_prefix(1);
  for (std::size_t i = 0; i < text.size(); i += Block::size) {
    const char* const block = text.data() + i;
    std::uint64_t ends = Block(block).find<' ', '\t', '|'>() & bits_within(text.size() - i);
    for (; ends != 0; ends &= ends - 1) end_word(block + std::countr_zero(ends));
  }
  end_word(text.data() + text.size());
}

CLICKODDS_CLONED void read_simple_terms(std::string_view text, std::vector<Term>& terms) {
  // As two numbers, the name stays in registers. A view would be stored in halves and loaded whole,
  // which stalls the processor.
  const char* name = nullptr;
  std::size_t size = 0;
  for_each_word(text, [&](std::string_view word, bool opens_namespace) {
    if (opens_namespace) {
      name = word.data();
      size = word.size();
    } else {
      terms.push_back({{name, size}, word});
    }
  });
}

/// The general case: words that may have a colon.
class TermReader {
 public:
  explicit TermReader(std::vector<Term>& terms) : terms_(terms) {}

  Verdict open_namespace(std::string_view word) {
    const std::size_t colon = word.find(':');
    field_ = word.substr(0, colon);
    const auto scale = colon == word.npos ? 1 : parse_number(word.substr(colon + 1));
    if (!scale) return reject(Cause::value, "the scale in |{} is not a number", excerpt(word));
    scale_ = *scale;
    return {};
  }

  Verdict add(std::string_view word) {
    Term& term = terms_.emplace_back(field_, word);
    const std::size_t colon = word.find(':');
    if (colon == word.npos) return set_amount(scale_, term);
    const std::string_view name = word.substr(0, colon);
    const std::string_view rest = word.substr(colon + 1);
    const auto number = parse_number(rest);
    if (number) {
      term.value = name;
    } else if (field_.empty()) {
      term = Term::category(name, rest);
    }
    return set_amount(scale_ * number.value_or(term.x), term);
  }

 private:
  std::vector<Term>& terms_;
  std::string_view field_;
  double scale_ = 1;
};

}  // namespace

Verdict decode_text(Padded line, Event& event, bool skim_negative) {
  const std::string_view text = line.text;
  const bool simple = is_simple(text);
  if (!simple && !is_utf8(text)) return invalid_utf8();
  const std::size_t pipe = std::ranges::find(text, '|') - text.begin();
  if (pipe == text.size()) {
    return reject(Cause::syntax, "the line is not a JSON object, and has no | before features: {}",
                  excerpt(text));
  }
  if (auto rejection = read_head(text.substr(0, pipe), event)) return rejection;

  if (simple) {
    const bool few_terms = text.size() <= 2 * max_features;
    if (skim_negative && few_terms && event.kind == EventKind::negative) return {};
    read_simple_terms(text.substr(pipe), event.terms);
    return {};
  }

  TermReader reader(event.terms);
  Verdict verdict;
  for_each_word(text.substr(pipe), [&](std::string_view word, bool opens_namespace) {
    if (!verdict) verdict = opens_namespace ? reader.open_namespace(word) : reader.add(word);
  });
  return verdict;
}

}  // namespace clickodds
