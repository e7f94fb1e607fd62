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
  /// Into a cleared event. With `skim_negative`, a negative whose terms are sure to be well formed
  /// is left without them.
  Verdict decode(Padded line, Event& event, bool skim_negative = false);

 private:
  // Each takes the line from its first pipe, or from the space before that.
  void read_plain_terms(Padded text, Marks marks, Event& event);
  Verdict read_terms(Padded text, Marks marks, Event& event);
  void learn_template(std::string_view text);

  std::vector<std::uint64_t> marks_;
  std::vector<Term> terms_;
  std::deque<std::string> positions_;  ///< The names of amounts that have none.
  LineTemplate template_;
  std::vector<std::string> field_order_;  ///< Of the lines that it was last made from.
};

}  // namespace clickodds
