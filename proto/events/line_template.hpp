#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/event.hpp"
#include "proto/events/scan.hpp"

namespace clickodds {

/// A line with gaps where its values were. Most senders write every line from one format string, so
/// a decoder that has parsed one line can read the next ones by comparing the text between values:
///
///     |site ____ |hour __          {"label":_,"features":{"site":"____","hour":__}}
///
/// The decoder marks each character that a value could not hold without changing how the line
/// parses, and parses in full any line that does not fit.
class LineTemplate {
 public:
  LineTemplate() = default;
  LineTemplate(const LineTemplate&) = delete;
  LineTemplate& operator=(const LineTemplate&) = delete;

  /// For a value that does not end at a mark: the size of the one that starts `rest`, or 0.
  using Measure = std::size_t (*)(std::string_view rest);

  /// Sets the event's terms and layout if the line fits. The terms expire at the next call.
  bool read(Padded line, Marks marks, Event& event);

  /// Whether to learn a line that has just failed to fit. One odd line does not displace the
  /// template, a poor choice is soon made again, and lines that all differ are seldom learned.
  [[nodiscard]] bool wants(std::string_view line) const {
    const bool due = misses_ < 64 ? misses_ > 1 && std::has_single_bit(misses_) : misses_ % 64 == 0;
    return due && line.size() <= max_bytes;
  }

  /// The terms' fields and values must be views of the line, and each x must be 1. With `unquoted`,
  /// a value that does not follow a `"` is measured by that.
  void learn(std::string_view line, std::span<const Term> terms, Measure unquoted = nullptr);

  /// Lets a line leave out any value of the one last learned, with the text before it. Its term is
  /// then absent. The decoder must know that what is left means the same.
  void allow_omissions() { omissions_ = true; }

 private:
  /// So short a line cannot have too many terms, even with the absent ones that are not kept.
  static constexpr std::size_t max_bytes = max_features;

  /// Text that must be there. Most is short, and takes two masked comparisons.
  struct Literal {
    explicit Literal(std::string_view whole = {});
    [[nodiscard]] bool is_at(std::string_view line, std::size_t at) const;

    std::string_view text;
    std::array<std::uint64_t, 2> start{};
    std::array<std::uint64_t, 2> mask{};
  };
  struct Gap {
    Literal before;
    Term* term;
    Measure measure;
  };

  bool fill(std::string_view line, Marks marks);

  std::string line_;
  std::vector<Term> terms_;
  std::vector<Gap> gaps_;
  std::string_view ending_;
  bool omissions_ = false;
  Layout layout_ = Layout::unknown;
  std::uint64_t misses_ = 0;  ///< Since a line last fitted.
};

}  // namespace clickodds
