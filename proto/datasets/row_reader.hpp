#pragma once

#include <string>
#include <string_view>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/datasets/sheet.hpp"

namespace clickodds {

/// The rows of one log, in one format. Views expire at the next `next`.
class RowReader {
 public:
  virtual ~RowReader() = default;

  /// Moves to the next row, past any empty ones. False at the end.
  virtual bool next() = 0;
  [[nodiscard]] virtual Row row() const = 0;

  /// A negative of up to `skim_bytes` may be left without its terms: see TextDecoder.
  virtual Verdict decode(Event& event, std::size_t skim_bytes) = 0;

  /// Gives the event with its `features` in place of its terms, if another thread has worked those
  /// out. A negative may have neither, unless `skim_bytes` is 0.
  virtual bool take_hashed(Event& /*event*/, std::size_t /*skim_bytes*/) { return false; }

  /// Says where a label was looked for, in a row that decoded without one.
  [[nodiscard]] virtual std::string why_unlabelled() const = 0;

  /// True when each row is an event line that the daemon takes as it is.
  [[nodiscard]] virtual bool has_event_lines() const { return false; }

  /// Whether the rows ahead start with one that `decode` could skim.
  [[nodiscard]] virtual bool can_skim() { return false; }

  /// For event lines: makes a copy of an earlier one, which must be padded, the row in hand.
  virtual void return_to(const Row& /*row*/) {}

  /// The line that must come first for the rows to make sense, if there is one.
  [[nodiscard]] virtual std::string_view header() const { return {}; }
};

}  // namespace clickodds
