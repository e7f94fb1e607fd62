#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/features/features.hpp"

namespace clickodds {

/// The most features that one event or query may have, crosses included.
inline constexpr std::size_t max_features = 100'000;
/// The largest size of a feature's number, and of the product of two that are crossed.
inline constexpr double max_magnitude = 1e19;
/// No cross of two amounts up to this is too large.
inline constexpr double safe_amount = 3e9;

/// The largest `weight`, `upstream_r` and r.
inline constexpr double max_multiplier = 1e9;

/// One value of one field, as the sender wrote it.
struct Term {
  std::string_view field;
  std::string_view value;
  float x = 1;  ///< How much of the value there is. 0 means that it is absent.

  /// A plain value. The empty one is absent.
  static Term category(std::string_view field, std::string_view value) {
    return {field, value, value.empty() ? 0.0F : 1.0F};
  }
};

/// `terms.push_back(Term::category(...))`, without a temporary whose copying would stall.
inline void append_term(std::vector<Term>& terms, std::string_view field, std::string_view value) {
  terms.emplace_back(field, value, value.empty() ? 0.0F : 1.0F);
}

/// What a decoder knows about the fields of some terms, which spares an Encoder reading their
/// names. Under one `id`, a column always means the same field.
struct Layout {
  std::uint64_t id = 0;  ///< 0 if nothing is known. No two that meet one Encoder may be the same.
  /// One for each term. Without them, each term's column is its place.
  std::span<const std::uint32_t> columns;
};

enum class EventKind : std::uint8_t {
  negative,
  positive,
  impression,  ///< It has no label, or not yet.
  click,       ///< A late outcome, such as the click, of the impression with the same id.
  // Only a model that is `given` an outcome reads a line as one of these:
  conditional,  ///< An impression that counts only if the given outcome comes.
  condition,    ///< That outcome.
};

/// Whether it is a line without features, which names an impression by its id.
constexpr bool is_late_outcome(EventKind kind) {
  return kind == EventKind::click || kind == EventKind::condition;
}

/// What an event says of one outcome, beside its `label`.
struct Label {
  enum class Value : std::uint8_t { no, yes, unreadable };
  std::string_view outcome;
  Value value = Value::no;
};

inline constexpr std::string_view click_outcome = "click";
inline constexpr std::string_view conversion_outcome = "conversion";

/// What every input format decodes to. Its views expire when the decoder is next used.
struct Event {
  EventKind kind = EventKind::impression;
  double weight = 1;
  std::optional<double> upstream_r;
  std::optional<double> ts;  ///< Unix seconds.
  float served_p = 0;        ///< The p that was bid on: 0 if not given, and NaN if unusable.
  float label_delay = 0;     ///< Seconds for which its label was awaited, or 0 if not given.
  std::string_view id;
  std::span<const Term> terms;
  Layout layout;
  const Features* features = nullptr;  ///< In place of the terms, if those have been hashed.
  std::span<const Label> labels;
  /// The name of a late outcome. Empty for `{"conversion":ID}`, whose meaning the models decide.
  std::string_view outcome = click_outcome;
  std::uint64_t serial = 0;  ///< Set by a Batcher, which counts its lines from 1.

  [[nodiscard]] bool labelled() const { return kind <= EventKind::positive; }

  /// Null unless `labels` has it.
  [[nodiscard]] const Label* find_label(std::string_view name) const {
    const auto found = std::ranges::find(labels, name, &Label::outcome);
    return found == labels.end() ? nullptr : &*found;
  }

  /// Member by member: GCC zeroes a whole event with a string instruction, which is slow to start.
  void clear() {
    kind = EventKind::impression;
    weight = 1;
    upstream_r.reset();
    ts.reset();
    served_p = 0;
    label_delay = 0;
    id = {};
    terms = {};
    layout = {};
    features = nullptr;
    labels = {};
    outcome = click_outcome;
  }
};

}  // namespace clickodds
