#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>

#include "proto/events/padded.hpp"

namespace clickodds {

inline constexpr std::size_t max_line_bytes = 1 << 20;

/// A line without its line ending, or a leading byte order mark.
struct Line : Padded {
  bool too_long = false;  ///< It passed `max_line_bytes`, and `text` is only its start.

  /// From a line's bytes, less the newline.
  static Line of(Padded bytes);

  /// The first character that is not a space or a tab, if there is one.
  [[nodiscard]] std::optional<char> first_mark() const {
    for (const char c : text) {
      if (c != ' ' && c != '\t') return c;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool blank() const { return !too_long && !first_mark(); }
};

/// Takes the first line off padded text, whose last line needs no newline.
inline Line take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return Line::of({line});
}

/// Cuts a stream of bytes into lines, in bounded memory. Lines expire at the next `space`.
class LineBuffer {
 public:
  /// Where to put the next bytes. It starts small, and grows while reads fill it.
  std::span<char> space();
  void commit(std::size_t bytes);

  /// The next whole line. One that is too long comes as soon as that is known, and only once.
  std::optional<Line> next();
  /// At the end of the stream, when `next` has no more: a last line that has no newline.
  std::optional<Line> last();

 private:
  std::unique_ptr<char[]> data_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t searched_ = 0;  ///< There is no newline from `begin_` up to here.
  std::size_t end_ = 0;
  bool skipping_ = false;  ///< Through the rest of a line that was too long.
};

}  // namespace clickodds
