#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/features/feed_check.hpp"
#include "core/features/shared_encoder.hpp"
#include "core/features/shared_namer.hpp"
#include "core/learning/batch.hpp"
#include "core/learning/shared_sampler.hpp"
#include "core/learning/state.hpp"

namespace clickodds {

/// What an Intake keeps for one connection, file or partition.
struct Source {
  struct Range {
    static constexpr std::uint64_t enough = 3;

    double low = INFINITY;
    double high = 0;
    std::uint64_t count = 0;

    [[nodiscard]] bool settled_on(double r) const {
      return count >= enough && low <= r && r <= high;
    }
  };

  std::string name;       ///< For messages.
  double upstream_r = 1;  ///< For events that do not give their own.
  std::array<Range, 2> upstream_by_label{};
  bool warned = false;
  bool warned_of_served_p = false;
  double upstream_r_of_negatives = 1;  ///< What the last one said.
  std::uint32_t negatives_until_lending = 0;

  /// A click that gives none borrows that of the non-clicks, while only they give one and all do.
  /// Otherwise the source may be a mix of senders, of which the click's own does not thin.
  [[nodiscard]] double upstream_r_of(const Event& event) const {
    const bool borrows =
        event.kind == EventKind::positive && upstream_r == 1 && negatives_until_lending == 0;
    return event.upstream_r.value_or(borrows ? upstream_r_of_negatives : upstream_r);
  }

  /// Call for each labelled event that is accepted.
  void note_upstream_r(const Event& event) {
    constexpr std::uint32_t enough = 1000;
    const bool negative = event.kind == EventKind::negative;
    if (negative != event.upstream_r.has_value()) {
      negatives_until_lending = enough;
    } else if (negative) {
      upstream_r_of_negatives = *event.upstream_r;
      negatives_until_lending -= negatives_until_lending > 0 ? 1 : 0;
    }
  }
};

/// The first half of an event's path: check, sample, hash. It fills batches for a Learner, and
/// after construction shares nothing with the state, so it can run on a thread of its own.
///
/// Others can work beside it, each on one batch at a time. The first is the leader. It alone checks
/// the feed for mistakes and takes the state's stream of draws, so input that it handles by itself
/// gives the same batches however many others there are.
class Intake {
 public:
  struct Setup {
    std::shared_ptr<SharedEncoder> encoder;
    std::shared_ptr<SharedSampler> sampler;
    std::shared_ptr<SharedNamer> namer;
    /// Another model's intake on this thread, if both have that encoder and that namer. Events are
    /// then named once, and it is the twin's batches that get the names.
    Intake* twin = nullptr;
    std::uint64_t number = 0;  ///< 0 for the leader.
    bool in_contest = false;
  };

  Intake(const State& state, Setup setup);
  /// For a model that has the stream and the thread to itself.
  explicit Intake(const State& state);

  /// Call before the first event of a batch, if another intake may have sealed one since its last.
  void begin();
  /// Until the batch is sealed, the draws follow from the seed and this place in a source.
  void draw_at(std::uint64_t place);

  /// If the next negative will be dropped, the encoder's `safe_bytes`, and else 0. A decoder may
  /// leave out the terms of one that is within that.
  [[nodiscard]] std::size_t skim_bytes(std::uint64_t serial = 0) const {
    return drops_next_negative_ && !probes_negative(serial) ? encoder_.safe_bytes() : 0;
  }

  /// Whether the next event needs its terms even if it is no click, and comes with its features.
  [[nodiscard]] bool wants_terms() const {
    if (check_.wants_next()) return true;
    return !drops_next_negative_ &&
           (!monitored_.empty() || namer_->will_look(false, accepted_ + 1));
  }

  [[nodiscard]] bool joins() const { return joins_; }

  /// Adds the event to the batch. A rejected event changes nothing: the caller counts it.
  Verdict add(const Event& event, Source& source, Batch& batch);

  /// Call before handing a batch over. Batches must be learned in the order they were sealed.
  void seal(Batch& batch);

  /// Tells it the join clock, and the time of day in Unix seconds. Without a clock, as in a replay
  /// of files, an impression needs its own `ts`.
  void set_time(double clock, double unix_time);

  /// Some mistakes show only in many events. Once the input has `ended`, it judges by what it has.
  std::vector<Notice> take_notices(bool ended = false);

 private:
  [[nodiscard]] bool probes_negative(std::uint64_t serial) const {
    return in_contest_ && is_one_in(probe_r_, serial);
  }
  void choose_probe_r();

  void look_ahead() {
    drops_next_negative_ = samples_ && !loan_.sampler.will_keep(loan_.sampler.r);
  }
  Verdict check_join(const Event& event) const;
  void compare_upstream_r(bool label, double upstream_r, Source& source);
  void note_monitored(ExampleList& list);

  std::shared_ptr<SharedEncoder> hasher_;
  Encoder& encoder_ = hasher_->encoder();
  std::shared_ptr<SharedSampler> sampler_;
  std::shared_ptr<SharedNamer> namer_;
  Intake* twin_;
  std::uint64_t last_named_ = 0;  ///< The serial of that event, whichever twin named it.
  std::uint64_t number_;
  FeedCheck check_;
  SharedSampler::Loan loan_;
  bool has_own_draws_ = false;
  bool samples_;
  bool drops_next_negative_ = false;
  bool in_contest_;
  std::uint32_t probe_r_ = 1;              ///< 1 in so many non-clicks is a Probe.
  std::array<std::uint64_t, 2> labels_{};  ///< How many of each have come, in a contest.
  bool joins_;
  std::string outcome_;
  bool stamps_labelled_;  ///< Labels are late by a time, so every event needs its own.
  DeclaredDelay declared_delay_;
  std::vector<std::string> monitored_;
  std::string note_;
  double clock_;
  std::uint64_t accepted_;  ///< Lines, since the model was new.
  std::optional<double> unix_time_;
  std::vector<Notice> notices_;
};

}  // namespace clickodds
