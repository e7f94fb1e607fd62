#include "proto/events/values.hpp"

#include <simdjson.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstring>
#include <ctime>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// The Unix seconds of a date and time, or NaN.
double parse_time(std::string_view text, TimeZone zone) {
  constexpr std::size_t date_size = 10;
  std::array<char, 48> copy{};  // It keeps a terminator, for strptime.
  if (text.size() <= date_size || text.size() >= copy.size()) return NAN;
  text.copy(copy.data(), text.size());
  if (copy[date_size] == 'T' || copy[date_size] == 't') copy[date_size] = ' ';

  std::tm parts{};
  const char* rest = strptime(copy.data(), "%Y-%m-%d %H:%M:%S", &parts);
  if (rest == nullptr) return NAN;
  const std::size_t fraction_size = *rest == '.' ? 1 + std::strspn(rest + 1, "0123456789") : 0;
  const double fraction = parse_number({rest, fraction_size}).value_or(0);
  rest += fraction_size;
  const char* const end = copy.data() + text.size();
  const std::string_view offset(rest, end);
  const bool utc = offset == "z" || offset == " UTC" ||  //
                   (offset.empty() && zone == TimeZone::utc_by_default);
  if (!utc && strptime(rest, "%z", &parts) != end) return NAN;

  const auto date = std::chrono::year(1900 + parts.tm_year) / (1 + parts.tm_mon) / parts.tm_mday;
  if (!date.ok()) return NAN;
  const std::chrono::sys_seconds midnight = std::chrono::sys_days(date);
  const long in_day = 3600L * parts.tm_hour + 60L * parts.tm_min + parts.tm_sec;
  return static_cast<double>(midnight.time_since_epoch().count() + in_day - parts.tm_gmtoff) +
         fraction;
}

}  // namespace

[[gnu::flatten]] Verdict read_label(std::string_view text, Event& event) {
  const auto is = [&](EventKind kind) {
    event.kind = kind;
    return Verdict{};
  };
  if (text == "0" || text == "-1" || text == "false") return is(EventKind::negative);
  if (text == "1" || text == "true") return is(EventKind::positive);
  const double number = parse_number(text).value_or(NAN);
  if (number == 0 || number == -1) return is(EventKind::negative);
  if (number == 1) return is(EventKind::positive);
  return reject(Cause::label, "label must be 1, 0 or -1, not {}", excerpt(text));
}

Label read_named_label(std::string_view outcome, std::string_view text) {
  Event event;
  if (read_label(text, event)) return {outcome, Label::Value::unreadable};
  return {outcome, event.kind == EventKind::positive ? Label::Value::yes : Label::Value::no};
}

void take_flattened_labels(std::vector<Term>& terms, const NameSet& outcomes,
                           std::vector<Label>& labels) {
  constexpr std::string_view start = "labels.";
  const auto is_label = [&](const Term& term) { return term.field.starts_with(start); };
  const auto outcome_of = [&](const Term& term) { return term.field.substr(start.size()); };
  const auto is_known = [&](const Term& term) {
    return is_label(term) && outcomes.contains(outcome_of(term));
  };
  if (std::ranges::none_of(terms, is_known)) return;
  for (const Term& term : terms) {
    if (is_label(term) && !term.value.empty())
      labels.push_back(read_named_label(outcome_of(term), term.value));
  }
  std::erase_if(terms, is_label);
}

Verdict read_weight(std::string_view text, Event& event) {
  event.weight = parse_number(text).value_or(NAN);
  if (event.weight >= 1 / max_multiplier && event.weight <= max_multiplier) return {};
  return reject(Cause::weight, "weight must be a positive number from {:g} to {:g}, not {}",
                1 / max_multiplier, max_multiplier, excerpt(text));
}

Verdict read_upstream_r(std::string_view text, Event& event) {
  const double r = event.upstream_r.emplace(parse_number(text).value_or(NAN));
  if (r >= 1 && r <= max_multiplier) return {};
  if (r > 0 && r < 1) {
    return reject(Cause::upstream_r,
                  "upstream_r must be at least 1, not {0}: 1 in {1:.6g} is written {1:.6g}",
                  excerpt(text), 1 / r);
  }
  return reject(Cause::upstream_r, "upstream_r must be a number from 1 to {:g}, not {}",
                max_multiplier, excerpt(text));
}

Verdict read_ts(std::string_view text, Event& event, TimeZone zone) {
  constexpr double latest = 1e11;  // The year 5138, or 1973 in milliseconds.
  const std::optional<double> number = parse_number(text);
  double& ts = event.ts.emplace(number ? *number : parse_time(text, zone));
  // Milliseconds, microseconds and nanoseconds are told by their size.
  for (const double unit : {1e3, 1e6, 1e9}) {
    if (number && ts >= latest) ts = *number / unit;
  }
  if (ts >= 0 && ts < latest) return {};
  return reject(Cause::join, "ts must be Unix time, or like 2017-11-06T16:00:00Z, not {}",
                excerpt(text));
}

void read_served_p(std::string_view text, Event& event) {
  const double p = parse_number(text).value_or(NAN);
  const float rounded = p > 0 && p < 1 ? static_cast<float>(p) : NAN;
  event.served_p = rounded > 0 && rounded < 1 ? rounded : NAN;
}

void read_label_delay(std::string_view text, Event& event) {
  const double seconds = parse_number(text).value_or(0);
  event.label_delay = seconds > 0 && seconds <= max_multiplier ? static_cast<float>(seconds) : 0;
}

Verdict set_amount(double x, Term& term) {
  if (!(std::abs(x) <= max_magnitude)) {
    return reject(Cause::value, "the value of {}{}{} must be finite and at most {:g}, not {}",
                  excerpt(term.field), term.field.empty() || term.value.empty() ? "" : " ",
                  excerpt(term.value), max_magnitude, x);
  }
  term.x = static_cast<float>(x);
  return {};
}

bool is_utf8(std::string_view text) {
  return simdjson::validate_utf8(text.data(), text.size());
}

Verdict invalid_utf8() {
  return reject(Cause::encoding, "the text is not valid UTF-8");
}

}  // namespace clickodds
