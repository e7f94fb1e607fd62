#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "proto/events/line_decoder.hpp"
#include "proto/events/members.hpp"

namespace clickodds {

/// As much of a line as a join needs. Its views expire with the line, or at the skimmer's next use.
struct Skim {
  enum class Kind : std::uint8_t { impression, labelled, outcome };

  Kind kind = Kind::impression;
  bool label = false;        ///< Of a labelled event.
  std::string_view outcome;  ///< The name of an outcome.
  std::string_view id;
  std::optional<double> ts;
};

/// What a join has found out about an event.
struct Labelling {
  bool label = false;
  double r = 1;            ///< 1 in so many non-clicks is kept.
  double ts = 0;           ///< For an event that has none.
  double label_delay = 0;  ///< 0 leaves the event's own.
};

/// Reads lines for a join that has no model, and writes them out again with their labels. The
/// features stay as they were written, so the learner's flags decide what they mean.
class Skimmer {
 public:
  /// An event whose `labels` has this outcome counts as labelled.
  explicit Skimmer(std::string outcome);

  /// The features of JSON are not read, so a fault in them is only found by `check`.
  Verdict skim(const Line& line, Skim& skim);
  /// Rejects a line that no learner would take.
  Verdict check(const Line& line) { return decoder_.decode(line, event_); }
  /// Checks an event that `skim` has taken, and appends it as JSON, without a newline.
  Verdict write(const Line& line, const Labelling& labelling, std::string& out);

 private:
  Verdict skim_json(const Line& line, Skim& skim);
  Verdict skim_labels(std::string_view labels);
  Verdict explain(const Line& line);
  std::string_view text_of(std::string_view token);
  std::string_view unescape(std::string_view token);

  std::string outcome_;
  LineDecoder decoder_;
  Event event_;
  MemberSplitter splitter_;
  std::deque<std::string> unescaped_;
  std::string converted_;  ///< A line of text, as JSON.
};

}  // namespace clickodds
