#include "proto/events/json_walk.hpp"

#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/scoring/batch_query.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

static_assert(Padded::padding >= simdjson::SIMDJSON_PADDING);

std::size_t end_of_digits(std::string_view text, std::size_t at) {
  while (at < text.size() && text[at] >= '0' && text[at] <= '9') ++at;
  return at;
}

/// RFC 8259: a decimal, and then  ([eE][+-]?[0-9]+)?
bool is_json_number(std::string_view text) {
  const std::size_t decimal = decimal_size(text);
  if (decimal == 0 || decimal == text.size()) return decimal != 0;
  if (text[decimal] != 'e' && text[decimal] != 'E') return false;
  text.remove_prefix(decimal + 1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && end_of_digits(text, 0) == text.size();
}

/// A few bytes of JSON make a term of forty, so the limit must hold while they are read.
bool is_full(const std::vector<Term>& terms) {
  return terms.size() > BatchQuery::max_features;
}

Verdict too_many_terms() {
  return reject(Cause::limit, "there are more than the limit of {} features",
                BatchQuery::max_features);
}

}  // namespace

std::size_t decimal_size(std::string_view text) {
  const std::size_t first = text.starts_with('-') ? 1 : 0;
  const std::size_t point = end_of_digits(text, first);
  if (point == first) return 0;
  if (text[first] == '0' && point > first + 1) return first + 1;
  if (point == text.size() || text[point] != '.') return point;
  const std::size_t end = end_of_digits(text, point + 1);
  return end == point + 1 ? point : end;
}

Verdict JsonWalk::malformed(simdjson::error_code error) {
  switch (error) {
    case simdjson::UTF8_ERROR: return invalid_utf8();
    case simdjson::EMPTY:
    case simdjson::INCORRECT_TYPE: return reject(Cause::syntax, "expected a JSON object");
    case simdjson::UNCLOSED_STRING:
    case simdjson::INCOMPLETE_ARRAY_OR_OBJECT:
      return reject(Cause::syntax, "the JSON is cut off, or has more after its last brace");
    default: return reject(Cause::syntax, "invalid JSON: {}", simdjson::error_message(error));
  }
}

Verdict JsonWalk::must_be(std::string_view name, std::string_view what) {
  return reject(Cause::syntax, "{} must be {}", excerpt(name), what);
}

Verdict JsonWalk::too_deep() {
  return reject(Cause::limit, "the JSON is nested deeper than the limit of {}", max_depth);
}

Verdict JsonWalk::scalar(std::string_view name, Value value, std::string_view& text) {
  std::string_view token = value.raw_json_token();
  if (token.starts_with('"')) {
    // Taking the string, and not only its token, tells the parser that the value has been read.
    const auto error =
        escapes_ ? value.get_string().get(text) : value.get_raw_json_string().error();
    if (error) return malformed(error);
    if (!escapes_) text = unquote(token);
    return {};
  }
  if (is_nested(value)) return must_be(name, "a single value");
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
  text = token;
  if (is_json_number(token)) {
    const bool may_overflow =
        token.size() > longest_safe_decimal || token.find_first_of("eE") != token.npos;
    if (!may_overflow || std::isfinite(*parse_number(token))) return {};
    return reject(Cause::value, "{} must be finite, not {}", excerpt(name), excerpt(token));
  }
  if (token == "null") text.remove_suffix(token.size());  // A template needs its place.
  if (token == "null" || token == "true" || token == "false") return {};
  return reject(Cause::syntax, "invalid JSON: {} has the value {}", excerpt(name), excerpt(token));
}

[[gnu::noinline]] Verdict JsonWalk::field(std::string_view name, Value value,
                                          std::vector<Term>& terms) {
  const auto add_category = [&](Value category) {
    if (is_full(terms)) return too_many_terms();
    std::string_view text;
    Verdict verdict = scalar(name, category, text);
    terms.push_back(Term::category(name, text));
    return verdict;
  };
  if (!is_nested(value)) return add_category(value);
  if (is_full(terms)) return too_many_terms();
  if (flatten_) return flattened(name, value, terms, 1);

  terms.push_back(Term::category(name, {}));  // An empty one still overrides a shared field.
  const auto needs_flatten = [&] {
    return reject(Cause::syntax, "{} is nested too deeply for one field, and needs --flatten",
                  excerpt(name));
  };
  if (value.raw_json_token().starts_with('[')) {
    return elements(name, value, [&](Value element) {
      return is_nested(element) ? needs_flatten() : add_category(element);
    });
  }
  return members(name, value, [&](std::string_view key, Value amount) {
    if (is_nested(amount)) return needs_flatten();
    if (is_full(terms)) return too_many_terms();
    std::string_view text;
    if (auto rejection = scalar(key, amount, text)) return rejection;
    const auto x = text.empty() ? 0 : parse_number(text);
    if (x) return set_amount(*x, terms.emplace_back(name, key));
    return reject(
        Cause::value,
        "the value of {} {} must be a number, not {}; --flatten makes a field of each nested key",
        excerpt(name), excerpt(key), excerpt(text));
  });
}

/// The elements of an array share its path, so that they are the several values of one field.
[[gnu::noinline]] Verdict JsonWalk::flattened(std::string_view path, Value value,
                                              std::vector<Term>& terms, int depth) {
  if (!is_nested(value)) return field(path, value, terms);
  if (depth > max_depth) return too_deep();
  if (is_full(terms)) return too_many_terms();
  if (value.raw_json_token().starts_with('[')) {
    terms.push_back(Term::category(path, {}));  // An empty one still overrides a shared field.
    return elements(path, value, [&](Value one) { return flattened(path, one, terms, depth + 1); });
  }
  if (path == impressions_key) {
    ++impressions_;
    terms.push_back(Term::category(path, {}));  // It shows that an item has its own.
  }
  // Reserved whole, so that the names never move. Pages that are not written cost nothing.
  constexpr std::size_t max_path_bytes = 16 << 20;
  if (paths_.capacity() < max_path_bytes) paths_.reserve(max_path_bytes);
  return members(path, value, [&](std::string_view key, Value member) {
    const std::size_t start = paths_.size();
    if (start + path.size() + 1 + key.size() > max_path_bytes) {
      return reject(Cause::limit, "the names of the nested fields pass the limit of {} bytes",
                    max_path_bytes);
    }
    paths_.append(path).append(".").append(key);
    return flattened(std::string_view(paths_).substr(start), member, terms, depth + 1);
  });
}

// Flattened, so that simdjson's iterators stay in registers. Copying them through memory, wider
// than they were stored, costs three times as much as the rest of the parsing.
[[gnu::flatten]] Verdict JsonWalk::features(std::string_view name, Value value,
                                            std::vector<Term>& terms) {
  return members(name, value, [&](std::string_view key, Value& member) {
    const std::string_view token = member.raw_json_token();
    if (escapes_ || token[0] != '"' || is_full(terms)) return field(key, member, terms);
    if (const auto error = member.get_raw_json_string().error()) return malformed(error);
    append_term(terms, key, unquote(token));
    return Verdict{};
  });
}

Verdict JsonWalk::require_one_impression() {
  const std::size_t count = std::exchange(impressions_, 0);
  if (count < 2) return {};
  return reject(Cause::value,
                "imp has {} impressions, and a p is for one: ask for each by itself, or as an item "
                "of a batch",
                count);
}

Verdict JsonWalk::skip(Value value, int depth) {
  if (depth > max_depth) return too_deep();
  const std::string_view token = value.raw_json_token();
  const auto skip_inner = [&](Value inner) { return skip(inner, depth + 1); };
  if (token.starts_with('[')) return elements({}, value, skip_inner);
  if (token.starts_with('{')) {
    return members({}, value, [&](std::string_view, Value inner) { return skip_inner(inner); });
  }
  std::string_view text;
  return scalar("an ignored key", value, text);
}

}  // namespace clickodds
