#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "core/features/names.hpp"
#include "core/health/monitor.hpp"
#include "core/join/joiner.hpp"
#include "core/learning/backfill.hpp"
#include "core/learning/batch.hpp"
#include "core/learning/pool.hpp"
#include "core/learning/repeats.hpp"
#include "core/learning/role.hpp"
#include "core/learning/weigher.hpp"
#include "core/model/model.hpp"
#include "core/quality/contest.hpp"
#include "core/quality/guard.hpp"
#include "core/quality/quality.hpp"
#include "core/quality/slices.hpp"
#include "core/sampling/sampler.hpp"

namespace clickodds {

/// Each line received is counted under exactly one outcome, or is waiting in the joiner, or is an
/// impression that the joiner has counted as `repeated` or `unconditioned`.
struct Counts {
  std::uint64_t received = 0;
  std::uint64_t learned = 0;
  std::uint64_t positives = 0;  ///< Among those learned.
  std::uint64_t sampled_out = 0;
  std::uint64_t click_lines = 0;
  std::uint64_t set_aside = 0;
  std::uint64_t dropped_in_hold = 0;
  CountsByCause rejected{};
  std::uint64_t passed_over = 0;  ///< They were for other models.
  std::uint64_t restarts = 0;     ///< Of whichever models have had this name.

  [[nodiscard]] std::uint64_t held() const { return set_aside + dropped_in_hold; }
  [[nodiscard]] std::uint64_t total_rejected() const {
    return std::reduce(rejected.begin(), rejected.end());
  }
};

/// How far each named stream has been handled.
struct Positions {
  /// Past this many, the producer that has been silent for longest is forgotten.
  static constexpr std::size_t max_producers = 10'000;

  struct Producer {
    std::uint64_t lines = 0;
    std::uint64_t last_heard = 0;  ///< In `updates`.
  };

  std::map<std::string, Producer, std::less<>> producers;
  std::map<std::string, std::uint64_t, std::less<>> partitions;
  std::map<std::string, Landmark, std::less<>> landmarks;  ///< By partition.
  KeyedRequests requests;
  std::uint64_t updates = 0;
  /// The checksum of the model file that a daemon began with, or 0 if it began with none. Empty
  /// where that is not known.
  std::optional<std::uint64_t> first_model;

  void advance(const Origin& origin);
  [[nodiscard]] std::uint64_t lines_of(std::string_view producer) const;
};

/// The settings that may differ from one run to the next on the same model.
struct RunSettings {
  SamplingSettings sampling;
  GuardSettings guard;
  double join_window = 0;
  std::vector<std::string> monitor;
  LabelDelay label_delay;
  AttributionSettings attribution;
  double upstream_r = 1;

  bool operator==(const RunSettings&) const = default;
};

/// All that learning has produced and needs in order to go on. It is what a model file holds.
/// That of the default model also has the stream's positions, and the states of the other models.
struct State {
  Model model;
  NameList names;
  Sampler sampler;
  double upstream_r = 1;  ///< For a daemon's events that do not give their own.
  Counts counts;
  Weigher weigher;
  Repeats repeats;
  Backfill backfill;
  LabelDelay label_delay;
  QualityHistory quality;    ///< Of the model as it stood when each label came.
  QualityHistory as_served;  ///< Of the p that was bid on.
  std::vector<FieldSlices> slices;
  Monitor monitor;
  Guard guard;
  Pool set_aside;  ///< By the guard, until it has made up its mind.
  Pool parked;     ///< From holds that ended without their missing events.
  Joiner joiner;
  Positions positions;
  ModelRole role;
  /// What the lines of its stream have meant. They go on meaning that when a model is deleted, and
  /// in a file of this model alone. Empty while it has been the stream's only model.
  std::optional<Outcomes> stream;
  Contest contest;         ///< With the model that it is `from`.
  std::list<State> named;  ///< In the order in which they were added.

  /// Itself, and then the named ones.
  [[nodiscard]] std::vector<State*> models();
  [[nodiscard]] std::vector<const State*> models() const;
  /// One of those, or null.
  [[nodiscard]] State* find(std::string_view name);
  [[nodiscard]] const State* find(std::string_view name) const;
  [[nodiscard]] Outcomes outcomes() const;
  /// Brings the `stream` of each model up to date. Call when one has been added.
  void remember_outcomes();
  /// Whether the model of that name is a copy, or has one.
  [[nodiscard]] bool is_in_contest(std::string_view name) const;
  /// Its counts, with the impressions that the joiner has dropped.
  [[nodiscard]] Counts all_counts() const;

  [[nodiscard]] RunSettings settings() const;
  /// Throws UsageError for bad settings, or ones that would strand waiting impressions.
  void check(const RunSettings& next) const;
  /// Checks the settings and puts them in force.
  void configure(const RunSettings& next);

  /// Sampling comes before hashing, unless it must wait for a score or for a label.
  [[nodiscard]] bool samples_at_intake() const {
    return !sampler.settings.adaptive && joiner.window == 0;
  }
};

}  // namespace clickodds
