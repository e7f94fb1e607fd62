#include "proto/datasets/libsvm.hpp"

#include <algorithm>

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

Verdict read_pairs(std::string_view text, std::vector<Term>& terms) {
  for (std::string_view pair; !(pair = take_token(text)).empty() && pair[0] != '#';) {
    if (pair.starts_with("qid:")) continue;
    const std::string_view index(pair.begin(), std::ranges::find_if_not(pair, is_digit));
    const std::string_view rest = pair.substr(index.size());
    const auto x = rest.starts_with(':') ? parse_number(rest.substr(1)) : std::nullopt;
    if (index.empty() || !x) {
      return reject(Cause::syntax, "a LIBSVM feature must be index:number, not {}", excerpt(pair));
    }
    if (auto rejection = set_amount(*x, terms.emplace_back("", index))) return rejection;
  }
  return {};
}

}  // namespace

Verdict decode_libsvm(std::string_view line, Schema& schema, std::vector<Term>& terms,
                      Event& event) {
  std::string_view pairs = line;
  const std::string_view label = take_token(pairs);
  const bool labelled = label.find(':') == label.npos;
  terms.clear();
  if (auto rejection = read_pairs(labelled ? pairs : line, terms)) return rejection;
  event.terms = terms;
  return labelled ? schema.read_label_word(label, event) : Verdict{};
}

bool looks_like_libsvm(std::string_view line) {
  std::vector<Term> terms;
  return parse_number(take_token(line)) && !read_pairs(line, terms) && !terms.empty();
}

}  // namespace clickodds
