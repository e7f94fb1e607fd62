#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

/// A number without an exponent that is no longer than this cannot overflow a double.
inline constexpr std::size_t longest_safe_decimal = 300;

/// How much of the start of `text` is a JSON number without an exponent:
/// `-? (0 | [1-9][0-9]*) (\.[0-9]+)?`
std::size_t decimal_size(std::string_view text);

/// Steps through a JSON object with simdjson's On-Demand parser. Its DOM would be simpler, but
/// forgets how a number was written and refuses ids beyond 64 bits. On-Demand checks only what is
/// read, so every value must be handed to one of the functions here. Views last until the next
/// `parse`, or as long as the text.
class JsonWalk {
 public:
  using Value = simdjson::ondemand::value;
  using Type = simdjson::ondemand::json_type;

  static constexpr int max_depth = 32;

  /// Makes `field` read an object as fields of its own, such as `device.geo.country`.
  void set_flatten(bool flatten) { flatten_ = flatten; }
  [[nodiscard]] bool flattens() const { return flatten_; }

  /// Calls `visit(key, value)`, which returns a Verdict, for each member of the one object in
  /// `json`.
  template <class Visit>
  Verdict parse(Padded json, Visit visit) {
    const std::string_view text = json.text;
    escapes_ = text.find('\\') != text.npos;
    paths_.clear();
    impressions_ = 0;
    simdjson::ondemand::document document;
    auto error =
        parser_.iterate(text.data(), text.size(), text.size() + Padded::padding).get(document);
    simdjson::ondemand::object object;
    if (!error) error = document.get_object().get(object);
    if (error) return malformed(error);
    if (auto rejection = members_of(object, visit)) return rejection;
    if (!document.current_location().error()) {
      return reject(Cause::syntax, "there is more after the end of the JSON object");
    }
    return {};
  }

  template <class Visit>
  Verdict members(std::string_view name, Value value, Visit visit) {
    simdjson::ondemand::object object;
    if (value.get_object().get(object)) return must_be(name, "an object");
    return members_of(object, visit);
  }

  template <class Visit>
  Verdict elements(std::string_view name, Value value, Visit visit) {
    simdjson::ondemand::array array;
    if (value.get_array().get(array)) return must_be(name, "an array");
    for (auto element : array) {
      if (element.error()) return malformed(element.error());
      if (auto rejection = visit(element.value_unsafe())) return rejection;
    }
    return {};
  }

  static bool is_nested(Value& value) {
    const std::string_view token = value.raw_json_token();
    return token.starts_with('{') || token.starts_with('[');
  }

  /// A string's content, a number or a boolean as written, or nothing for null.
  Verdict scalar(std::string_view name, Value value, std::string_view& text);

  /// Adds the terms of one field: a scalar, an array of them, or an object of amounts.
  Verdict field(std::string_view name, Value value, std::vector<Term>& terms);

  /// Adds the terms of an object of fields.
  Verdict features(std::string_view name, Value value, std::vector<Term>& terms);

  /// OpenRTB's list of the slots in a request. Each is bid on by itself.
  static constexpr std::string_view impressions_key = "imp";

  /// Rejects what has been flattened since the last call if it has several impressions, whose
  /// features would add up to a p that is of none of them.
  Verdict require_one_impression();

  /// Checks a value that is not wanted.
  Verdict skip(Value value, int depth = 1);

 private:
  static Verdict malformed(simdjson::error_code error);
  static Verdict must_be(std::string_view name, std::string_view what);

  Verdict flattened(std::string_view path, Value value, std::vector<Term>& terms, int depth);
  static Verdict too_deep();

  /// The content of a string without escapes, given its token and the white space after that.
  static std::string_view unquote(std::string_view token) {
    while (token.back() != '"') token.remove_suffix(1);
    return {token.data() + 1, token.size() - 2};
  }

  template <class Visit>
  Verdict members_of(simdjson::ondemand::object& object, Visit& visit) {
    for (auto&& result : object) {
      if (result.error()) return malformed(result.error());
      simdjson::ondemand::field& member = result.value_unsafe();
      std::string_view key;
      if (!escapes_) {
        // The key ends at the last quote before its value.
        key = unquote({member.key().raw() - 1, member.value().raw_json_token().data()});
      } else if (const auto error = member.unescaped_key().get(key)) {
        return malformed(error);
      }
      if (auto rejection = visit(key, member.value())) return rejection;
    }
    return {};
  }

  simdjson::ondemand::parser parser_;
  bool flatten_ = false;
  std::size_t impressions_ = 0;
  std::string paths_;     ///< The names of flattened fields, end to end.
  bool escapes_ = false;  ///< Without any, a string is read where it lies.
};

}  // namespace clickodds
