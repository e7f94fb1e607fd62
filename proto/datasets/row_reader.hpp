#pragma once

#include <cstdint>
#include <string_view>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/datasets/line_source.hpp"

namespace clickodds {

/// One event's worth of a log.
struct Row {
  std::string_view raw;    ///< As it was written, with its line ending if it has one.
  std::uint64_t line = 0;  ///< Where it starts, from 1.
};

/// The rows of one log, in one format. Views expire at the next `next`.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Moves to the next row, past any empty ones. False at the end.
  virtual bool next() = 0;

  /// `skim_negative` allows a negative to be left without its terms: see TextDecoder.
  virtual Verdict decode(Event& event, bool skim_negative) = 0;

  /// True when each row is an event line that the daemon takes as it is.
  [[nodiscard]] virtual bool has_event_lines() const { return false; }

  /// The line that must come first for the rows to make sense, if there is one.
  [[nodiscard]] virtual std::string_view header() const { return {}; }

  [[nodiscard]] const Row& row() const { return row_; }

 protected:
  explicit RowReader(LineSource lines) : lines_(std::move(lines)) {}

  /// Takes the next line that is not blank as the row.
  bool next_line() {
    do {
      row_ = {lines_.look(), lines_.line_number()};
      lines_.advance(row_.raw.size(), 1);
    } while (!row_.raw.empty() && content_of(row_.raw).blank());
    return !row_.raw.empty();
  }

  LineSource lines_;
  Row row_;
};

}  // namespace clickodds
