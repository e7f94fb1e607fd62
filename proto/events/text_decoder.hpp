#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/events/line_template.hpp"
#include "proto/events/padded.hpp"
#include "proto/events/scan.hpp"

namespace clickodds {

/// Reads lines of Vowpal Wabbit text:
///
///     [label [importance]] [tag]|namespace[:scale] feature[:value] ... |namespace ...
///
/// The views it gives expire at the next call, or with the line.
class TextDecoder {
 public:
  /// Into a cleared event. A negative of up to `skim_bytes` is left without its terms if they are
  /// sure to be well formed, with no amount over `safe_amount`.
  Verdict decode(Padded line, Event& event, std::size_t skim_bytes = 0);

 private:
  // Each takes the line from its first pipe, or from the space before that.
  void read_plain_terms(Padded text, Marks marks, Event& event);
  Verdict read_colons(std::string_view text);
  void learn_template(std::string_view text);

  std::string_view name_of_position(std::size_t position);

  std::vector<std::uint64_t> marks_;
  std::vector<Term> terms_;
  std::deque<std::string> positions_;  ///< The names of amounts that have none.
  LineTemplate template_;
  std::vector<std::string> field_order_;  ///< Of the lines that it was last made from.
};

}  // namespace clickodds
