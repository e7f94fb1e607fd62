#include "proto/events/text_decoder.hpp"

#include <algorithm>
#include <utility>

#include "core/base/cloned.hpp"
#include "core/base/text.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

constexpr std::string_view blanks = " \t";
constexpr CharSet separators{{' ', '\t', '|'}};
constexpr CharSet colon_or_not_ascii{{':', ':', ':'}, CharSet::not_ascii};

/// Takes the first word off `text`. Empty when there is none.
inline std::string_view take_word(std::string_view& text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* const begin = std::ranges::find_if_not(text, is_blank);
  const auto* const end = std::find_if(begin, text.end(), is_blank);
  text = {end, text.end()};
  return {begin, end};
}

/// What comes before the first pipe. A word that touches the pipe is the tag, unless it is alone
/// and is a label or a number, which can only have been meant as one.
Verdict read_head(std::string_view head, Event& event) {
  const std::string_view label = take_word(head);
  if (label.empty()) return {};
  if (label.starts_with('\'') && head.find_first_not_of(blanks) == head.npos) {
    event.id = label.substr(1);
    return {};
  }
  if (auto rejection = read_label(label, event)) {
    if (!head.empty() || parse_number(label)) return rejection;
    event.id = label;
    return {};
  }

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

/// Calls `visit(word, opens_namespace)` for the words of text that starts at a pipe, or at a blank
/// before one. A pipe followed by a blank gives an empty word.
template <class Visit>
void for_each_word(std::string_view text, Marks marks, Visit visit) {
  const char* word = text.data() + 1;
  marks.for_each(1, text.size(), [&](std::size_t position) {
    const char* const end = text.data() + position;
    const bool opens_namespace = word[-1] == '|';
    if (opens_namespace || end != word) visit(std::string_view(word, end), opens_namespace);
    word = end + 1;
  });
}

/// It reads no colons, so nothing can be wrong.
CLICKODDS_CLONED void split_terms(std::string_view text, Marks marks, std::vector<Term>& terms) {
  // As two numbers, the name stays in registers. A view would be stored in halves and loaded whole,
  // which stalls the processor.
  const char* name = nullptr;
  std::size_t size = 0;
  for_each_word(text, marks, [&](std::string_view word, bool opens_namespace) {
    if (opens_namespace) {
      name = word.data();
      size = word.size();
    } else {
      terms.push_back({{name, size}, word});
    }
  });
}

/// Adds the terms' fields that `order` lacks, each after the one that it follows among them.
void merge_fields(std::vector<std::string>& order, std::span<const Term> terms) {
  for (auto next = order.begin(); const Term& term : terms) {
    const auto found = std::find(next, order.end(), term.field);
    next = std::next(found != order.end() ? found : order.emplace(next, term.field));
  }
}

/// A word that has a colon, in text that starts at a pipe or at a blank before one.
struct WordWithColon {
  /// The first at `from` or later. Without one, `whole` is empty.
  WordWithColon(std::string_view text, std::size_t from) {
    const std::size_t colon = text.find(':', from);
    if (colon == text.npos) return;
    const auto separates = [](char c) { return c == ' ' || c == '|' || c == '\t'; };
    const char* const at = text.data() + colon;
    const char* begin = at;
    while (!separates(begin[-1])) --begin;
    const char* const last = std::find_if(at, text.data() + text.size(), separates);
    whole = {begin, last};
    name = {begin, at};
    rest = {at + 1, last};
    opens_namespace = begin[-1] == '|';
    end = last - text.data();
  }

  std::string_view whole;
  std::string_view name;  ///< Before its first colon.
  std::string_view rest;  ///< After that.
  bool opens_namespace = false;
  std::size_t end = 0;  ///< Its place in the text.
};

/// Whether no namespace has a scale, and no amount is over `safe_amount`.
bool has_only_safe_amounts(std::string_view text) {
  for (WordWithColon word(text, 0); !word.whole.empty(); word = {text, word.end}) {
    if (word.opens_namespace || !(std::abs(parse_number(word.rest).value_or(1)) <= safe_amount))
      return false;
  }
  return true;
}

}  // namespace

Verdict TextDecoder::decode(Padded line, Event& event, std::size_t skim_bytes) {
  const std::string_view text = line.text;
  bool has_colon = false;
  if (has_any(line, colon_or_not_ascii)) {
    if (!is_utf8(text)) return invalid_utf8();
    has_colon = text.find(':') != text.npos;
  }
  const std::size_t pipe = std::ranges::find(text, '|') - text.begin();
  if (pipe == text.size()) {
    return reject(Cause::syntax, "the line is not a JSON object, and has no | before features: {}",
                  excerpt(text));
  }
  if (auto rejection = read_head(text.substr(0, pipe), event)) return rejection;

  // With the space before it, the first field is written like every other.
  const Padded features{text.substr(text.substr(0, pipe).ends_with(' ') ? pipe - 1 : pipe)};
  if (event.kind == EventKind::negative && text.size() <= skim_bytes &&
      (!has_colon || has_only_safe_amounts(features.text)))
    return {};

  const Marks marks = find_marks(features, separators, marks_);
  if (!has_colon) {
    read_plain_terms(features, marks, event);
    return {};
  }
  terms_.clear();
  split_terms(features.text, marks, terms_);
  event.terms = terms_;
  return read_colons(features.text);
}

void TextDecoder::read_plain_terms(Padded text, Marks marks, Event& event) {
  if (template_.read(text, marks, event)) return;
  terms_.clear();
  split_terms(text.text, marks, terms_);
  event.terms = terms_;
  if (template_.wants(text.text)) learn_template(text.text);
}

/// Where each value has a namespace to itself, a line that leaves some out still means what it
/// says. So the template has the fields of earlier lines too, unless it would be mostly those.
void TextDecoder::learn_template(std::string_view text) {
  constexpr std::size_t most_fields = 1000;  // Merging takes their square.
  std::string pattern;
  for (const Term& term : terms_) pattern += fmt::format(" |{} {}", term.field, term.value);
  const std::size_t first = text.starts_with(' ') ? 0 : 1;
  const std::size_t end = text.find_last_not_of(blanks) + 1;
  if (terms_.empty() || terms_.size() > most_fields || text.substr(0, end) != pattern.substr(first))
    return template_.learn(text, terms_);

  const bool has_earlier = !field_order_.empty();
  merge_fields(field_order_, terms_);
  if (field_order_.size() >= 2 * terms_.size()) {
    field_order_.clear();
    merge_fields(field_order_, terms_);
  } else if (has_earlier) {
    pattern = fmt::format(" |{} _{}", fmt::join(field_order_, " _ |"), text.substr(end));
    const Padded all{Padded::of(pattern).text.substr(first)};
    std::vector<Term> terms;
    split_terms(all.text, find_marks(all, separators, marks_), terms);
    template_.learn(all.text, terms);
    return template_.allow_omissions();
  }
  template_.learn(text, terms_);
}

/// Mends the terms of the words that have a colon, which `split_terms` has taken for plain ones.
Verdict TextDecoder::read_colons(std::string_view text) {
  const char* scaled = nullptr;  // The namespace that has this scale.
  double scale = 1;
  const char* counted = nullptr;  // The namespace that has had so many amounts without a name.
  std::size_t anonymous = 0;
  auto term = terms_.begin();
  for (WordWithColon word(text, 0); !word.whole.empty(); word = {text, word.end}) {
    while (term != terms_.end() && term->value.data() < word.whole.data()) ++term;
    const std::optional<double> number = parse_number(word.rest);
    if (word.opens_namespace) {
      if (!number)
        return reject(Cause::value, "the scale in |{} is not a number", excerpt(word.whole));
      scaled = word.whole.data();
      scale = *number;
      for (auto own = term; own != terms_.end() && own->field.data() == scaled; ++own) {
        own->field = word.name;
        if (own->value.find(':') != own->value.npos) continue;
        if (auto rejection = set_amount(scale, *own)) return rejection;
      }
      continue;
    }
    const double own_scale = term->field.data() == scaled ? scale : 1;
    if (std::exchange(counted, term->field.data()) != term->field.data()) anonymous = 0;
    if (number) {
      term->value = word.name.empty() ? name_of_position(anonymous++) : word.name;
    } else if (term->field.empty()) {
      *term = Term::category(word.name, word.rest);
    }
    if (auto rejection = set_amount(own_scale * number.value_or(term->x), *term)) return rejection;
    ++term;
  }
  return {};
}

/// An amount without a name is known by its position among such in its namespace. The first keeps
/// the empty name, which makes it the number of a --numeric or --bucket field.
std::string_view TextDecoder::name_of_position(std::size_t position) {
  if (position == positions_.size())
    positions_.push_back(position == 0 ? "" : fmt::format("[{}]", position));
  return positions_[position];
}

}  // namespace clickodds
