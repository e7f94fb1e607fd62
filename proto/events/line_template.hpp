#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/event.hpp"
#include "proto/events/literal.hpp"
#include "proto/events/scan.hpp"

namespace clickodds {

/// A line of JSON with gaps where its values were. Most senders write every line from one type or
/// format string, so after one has been parsed, the next ones can be read by comparing the text
/// between their values:
///
///     {"label":_,"features":{"site":______,"hour":__,"tags":[___,___]}}
///
/// A gap takes a number, a boolean, null, or a string without escapes. A feature with no bracket
/// before it may be left out, since what remains is JSON with the same meaning. So a template also
/// keeps such features of the lines that it has learned earlier.
class LineTemplate {
 public:
  LineTemplate() = default;
  LineTemplate(const LineTemplate&) = delete;
  LineTemplate& operator=(const LineTemplate&) = delete;

  /// Sets the event's terms and layout, and the `scalars`, if the line fits. They expire at the
  /// next call.
  bool read(Padded line, Event& event);
  /// Those that were last learned, with the values of the line that was last read.
  [[nodiscard]] std::span<const Term> scalars() const { return scalars_; }

  /// Whether to learn a line that has just failed to fit. A poor choice is soon made again, and
  /// lines that all differ are seldom learned.
  [[nodiscard]] bool wants(std::string_view line) const {
    const bool due = misses_ < 64 ? misses_ > 1 && std::has_single_bit(misses_) : misses_ % 64 == 0;
    return due && line.size() <= max_bytes;
  }

  /// Takes a line without escapes, the terms of its features, and its other members that hold one
  /// value. Each value must be a view of the line, or have no data. False if it has declined.
  bool learn(std::string_view line, std::span<const Term> terms, std::span<const Term> scalars);

 private:
  /// So short a line cannot have too many terms, even with the absent ones that are not kept.
  static constexpr std::size_t max_bytes = max_features;

  /// A gap, and the text before it.
  struct Part {
    std::string before;
    std::string field;
    bool is_scalar;

    [[nodiscard]] bool is_optional() const;
  };
  struct Gap {
    Literal before;
    Term* term;
    bool is_optional;
  };

  bool fill(std::string_view line, Marks marks, bool& has_absent);
  void list_sent_terms(Event& event);
  [[nodiscard]] std::vector<Part> merged_with(const std::vector<Part>& others) const;
  void lay_out();

  std::vector<Part> parts_;
  std::string ending_;
  std::uint64_t misses_ = 0;  ///< Since a line last fitted.
  std::vector<std::uint64_t> marks_;

  // Made from the parts:
  std::vector<Gap> gaps_;
  std::vector<Term> terms_;
  std::vector<Term> scalars_;
  std::uint64_t layout_id_ = 0;

  std::vector<Term> sent_;              ///< The terms that the last line did not leave out,
  std::vector<std::uint32_t> columns_;  ///< and their places among all.
};

}  // namespace clickodds
