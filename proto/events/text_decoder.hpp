#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/events/namespaces.hpp"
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
  /// How far the features of a line have been read.
  struct Reading {
    std::string_view text;  ///< From the first pipe, or from the space before that.
    Marks marks;
    Namespaces::Known* last;  ///< The namespace or field that was last named.
    std::size_t at = 0;
    std::size_t count = 0;  ///< Of the terms.
  };

  /// What holds for the words of one namespace.
  struct Scope {
    Namespaces::Known* space;
    double scale = 1;
    std::size_t anonymous = 0;  ///< It has had so many amounts without a name.
  };

  Verdict read_line(Padded line, Event& event, std::size_t skim_bytes);
  void make_room(std::string_view features);
  void read_expected(Reading& reading);
  Verdict read_namespace(Reading& reading);
  Verdict open_namespace(std::string_view word, std::size_t colon, Reading& reading, Scope& scope);
  Verdict add_word(std::string_view word, std::size_t colon, Reading& reading, Scope& scope);
  std::string_view name_of_position(std::size_t position);

  Namespaces namespaces_;
  std::vector<std::uint64_t> marks_;
  std::vector<Term> terms_;
  std::vector<std::uint32_t> columns_;  ///< One for each of those.
  std::deque<std::string> positions_;   ///< The names of amounts that have none.
};

}  // namespace clickodds
