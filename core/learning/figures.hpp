#pragma once

#include <map>
#include <string>

#include "core/learning/state.hpp"

namespace clickodds {

/// What reports and the verdict need of a State, without its tables and its waiting events. It is
/// small enough to be copied for each version.
struct Figures {
  struct OfModel {
    ModelHead head;
    bool trained = false;
    bool is_bayesian = false;
    std::size_t slots = 0;
    std::size_t slots_used = 0;
  };
  struct OfJoin {
    double window = 0;
    std::uint64_t pending = 0;
    std::uint64_t undecided = 0;
    std::uint64_t released = 0;
    std::uint64_t repeated = 0;
    bool has_waiting_clicks = false;
    std::string slowest_source;
    ClickCounts counts;
    Attribution attribution;
  };

  ModelRole role;
  Contest contest;
  RunSettings settings;
  OptimizerSettings optimizer;
  OfModel model;
  OfJoin join;
  Sampler sampler;
  double upstream_r = 1;
  Counts counts;
  LabelDelay label_delay;
  QualityHistory quality;
  QualityHistory as_served;
  std::vector<FieldSlices> slices;
  TrackRecord record;
  ClickPace pace;
  std::vector<Leaks::Suspect> leaks;  ///< Those that are sure.
  Jumps jumps;
  std::vector<FeatureName> burst;
  Guard guard;
  std::map<std::string, std::uint64_t, std::less<>> partitions;
  std::map<std::string, Landmark, std::less<>> landmarks;

  static Figures of(const State& state);
  /// The same, in the memory that it has.
  void take(const State& state);
};

}  // namespace clickodds
