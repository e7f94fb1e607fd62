#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/features/encoder.hpp"
#include "core/features/event.hpp"
#include "core/features/names.hpp"
#include "core/features/notice.hpp"
#include "core/features/spelling_check.hpp"

namespace clickodds {

/// Watches the events of one run for mistakes that are valid input, and give a wrong model.
/// For one thread.
class FeedCheck {
 public:
  /// `known` is what the model has learned before. `monitored` are further fields that flags name.
  explicit FeedCheck(const FeatureSettings& settings, const NameList& known = {},
                     const std::vector<std::string>& monitored = {});

  /// Whether it will look at the next event's terms.
  [[nodiscard]] bool wants_next() const {
    return inspects(events_ + 1) || checks_spelling(events_ + 1);
  }

  /// Call for each accepted event.
  void observe(const Event& event) {
    if (event.labelled()) {
      const bool label = event.kind == EventKind::positive;
      label_changes_ += label != std::exchange(last_label_, label) ? 1 : 0;
      clicks_ += label ? 1 : 0;
      ++labelled_;
    }
    ++events_;
    if (inspects(events_)) [[unlikely]]
      inspect(event);
    if (checks_spelling(events_)) [[unlikely]] {
      for (const Term& term : event.terms) spellings_.observe(term.field, term.value);
    }
  }

  /// What has been found since the last call. Nothing is reported twice. `encoder` is the one that
  /// the events went through. Until a stream has `ended`, it waits for enough events to judge by.
  std::vector<Notice> take_notices(const Encoder& encoder, bool ended);

 private:
  /// Amounts are looked at in all of the first events, and then in a sample.
  static constexpr std::uint64_t first_events = 1000;
  static constexpr std::uint64_t later_stride = 1021;
  /// So are spellings, of which the second may be rare.
  static constexpr std::uint64_t first_spelled = 20'000;
  static constexpr std::uint64_t spelling_stride = 251;
  static constexpr std::uint64_t events_between_reviews = 100'000;

  struct NamedField {
    std::string_view flag;
    std::string name;
  };
  struct Amounts {
    float largest = 0;
    bool all_whole = true;
  };

  static bool inspects(std::uint64_t event) {
    return event <= first_events || event % later_stride == 0;
  }
  static bool checks_spelling(std::uint64_t event) {
    return event <= first_spelled || event % spelling_stride == 0;
  }
  void inspect(const Event& event);
  void find_unmatched(const Encoder& encoder, std::vector<Notice>& notices);
  void find_ids(const FeatureSettings& settings, std::vector<Notice>& notices);
  void find_twin_fields(const Encoder& encoder, std::vector<Notice>& notices);
  void find_sorting(std::vector<Notice>& notices);

  std::vector<NamedField> unmatched_;  ///< Those not yet checked.
  bool resumed_;
  SpellingCheck spellings_;
  std::map<std::pair<std::string, std::string>, Amounts> amounts_;  ///< By field and name.
  std::uint64_t next_review_ = first_events;
  NameSet reported_amounts_;  ///< By field.
  NameSet reported_twins_;
  std::uint64_t events_ = 0;
  std::uint64_t labelled_ = 0;
  std::uint64_t clicks_ = 0;
  std::uint64_t label_changes_ = 0;  ///< A first click counts as one.
  bool last_label_ = false;
  bool reported_sorting_ = false;
};

}  // namespace clickodds
