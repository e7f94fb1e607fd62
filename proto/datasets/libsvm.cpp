#include "proto/datasets/libsvm.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

std::string_view take_token(std::string_view& text) {
  const auto* const begin = std::ranges::find_if_not(text, is_space);
  const auto* const end = std::find_if(begin, text.end(), is_space);
  text = {end, text.end()};
  return {begin, end};
}

/// Takes `index:` off the text. Empty if it does not start so.
std::string_view take_index(std::string_view& text) {
  const std::string_view index(text.begin(), std::ranges::find_if_not(text, is_digit));
  if (index.empty() || !text.substr(index.size()).starts_with(':')) return {};
  text.remove_prefix(index.size() + 1);
  return index;
}

Verdict read_pairs(std::string_view text, std::vector<Term>& terms) {
  for (std::string_view pair; !(pair = take_token(text)).empty() && pair[0] != '#';) {
    if (pair.starts_with("qid:")) continue;
    std::string_view rest = pair;
    const std::string_view first = take_index(rest);
    const std::string_view second = take_index(rest);
    const auto x = parse_number(rest);
    if (first.empty() || !x) {
      return reject(Cause::syntax,
                    "a LIBSVM feature must be index:number or field:index:number, not {}",
                    excerpt(pair));
    }
    Term& term = second.empty() ? terms.emplace_back("", first) : terms.emplace_back(first, second);
    if (auto rejection = set_amount(*x, term)) return rejection;
  }
  return {};
}

/// The number before the colon of a word, or NaN.
double leading_number(std::string_view word) {
  return parse_number(word.substr(0, word.find(':'))).value_or(NAN);
}

}  // namespace

Verdict decode_libsvm(std::string_view line, bool weighted, Schema& schema,
                      std::vector<Term>& terms, Event& event) {
  std::string_view pairs = line;
  const std::string_view head = take_token(pairs);
  const std::size_t colon = head.find(':');
  const bool labelled = colon == head.npos || (weighted && may_be_weighted(head));
  terms.clear();
  if (auto rejection = read_pairs(labelled ? pairs : line, terms)) return rejection;
  event.terms = terms;
  if (!labelled) return {};
  if (colon != head.npos && !schema.options().labels_unused) {
    if (auto rejection = read_weight(head.substr(colon + 1), event)) return rejection;
  }
  return schema.read_label_word(head.substr(0, colon), event);
}

bool looks_like_libsvm(std::string_view line) {
  std::vector<Term> terms;
  const std::string_view head = take_token(line);
  return (parse_number(head) || may_be_weighted(head)) && !read_pairs(line, terms) &&
         !terms.empty();
}

bool may_be_weighted(std::string_view line) {
  const std::string_view head = take_token(line);
  const std::size_t colon = head.find(':');
  const double label = leading_number(head);
  return colon != head.npos && parse_number(head.substr(colon + 1)) &&
         (label == 0 || std::abs(label) == 1);
}

bool must_be_weighted(std::span<const std::string> lines) {
  bool clicks = false;
  bool non_clicks = false;
  bool out_of_order = false;
  for (std::string_view line : lines) {
    if (!may_be_weighted(line)) return false;
    const double label = leading_number(take_token(line));
    (label == 1 ? clicks : non_clicks) = true;
    out_of_order |= label < 0 || leading_number(take_token(line)) <= label;
  }
  return out_of_order || (clicks && non_clicks);
}

}  // namespace clickodds
