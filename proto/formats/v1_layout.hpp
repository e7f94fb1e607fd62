#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/formats/archive.hpp"

// Version 1 of the stored formats, frozen. It names no type of core, so that no change there can
// alter how a released file is read. The members of a struct are stored in the order given.

namespace clickodds::v1 {

using Names = std::set<std::string, std::less<>>;
using Four = std::array<float, 4>;

struct Vocabulary {
  Names values;
  std::string other;
};
inline void transfer(Reader& in, Vocabulary& v) {
  in(v.values, v.other);
}

struct FeatureSettings {
  std::uint32_t bits;
  Names bucket, numeric, ignore;
  bool cross_all;
  std::set<std::pair<std::string, std::string>> crosses;
  std::map<std::string, Vocabulary> vocabularies;
};
inline void transfer(Reader& in, FeatureSettings& s) {
  in(s.bits, s.bucket, s.numeric, s.ignore, s.cross_all, s.crosses, s.vocabularies);
}

struct OptimizerSettings {
  std::uint8_t kind;  ///< auto, sgd, adagrad or ftrl.
  double learning_rate, l1, l2;
};
inline void transfer(Reader& in, OptimizerSettings& s) {
  in(s.kind, s.learning_rate, s.l1, s.l2);
  in.require(s.kind < 4, "an unknown setting");
}

struct Slot {
  Four w, state;
};

struct Head {
  std::uint64_t version, updates, clicks, shifts;
  bool pretrained;
  Slot bias;
  std::array<double, 4> share;
  double intercept;
  std::array<double, 25> covariance;
  double trim, trim_variance;
  double mean_logit, information, shift_evidence, rise_evidence, fall_evidence;
};
inline void transfer(Reader& in, Head& h) {
  in(h.version, h.updates, h.clicks, h.shifts, h.pretrained, h.bias.w, h.bias.state, h.share,
     h.intercept, h.covariance, h.trim, h.trim_variance, h.mean_logit, h.information,
     h.shift_evidence, h.rise_evidence, h.fall_evidence);
}

struct Name {
  std::uint64_t key;
  std::uint16_t field_size, value_size;
  std::uint32_t is_cross;
};

struct Example {
  std::uint32_t size, singles;
  float weight, upstream_r, r;
  std::uint8_t kind;  ///< negative, positive, impression or click.
  std::uint8_t valued;
  std::array<std::uint8_t, 6> slices;
};

struct Stamp {
  std::uint64_t id;
  double ts, clock;
};

struct Tally {
  double events, clicks, expected;
};

struct Click {
  Stamp stamp;
  std::uint64_t arrived_after;
};

struct SamplingSettings {
  double r;
  bool auto_r;
  double negatives_per_click;
  bool adaptive;
  std::uint8_t correction;  ///< offset, weight or none.
  std::uint64_t seed;
};
inline void transfer(Reader& in, SamplingSettings& s) {
  in(s.r, s.auto_r, s.negatives_per_click, s.adaptive, s.correction, s.seed);
  in.require(s.correction < 3, "an unknown setting");
}

struct Sampler {
  SamplingSettings settings;
  std::uint64_t random;
  double r, clicks, negatives;
  std::uint32_t until_review;
  double appeal_sum, appeal_count;
};
inline void transfer(Reader& in, Sampler& s) {
  in(s.settings, s.random, s.r, s.clicks, s.negatives, s.until_review, s.appeal_sum,
     s.appeal_count);
}

struct Slices {
  std::string field;
  std::vector<std::string> values;
  std::vector<Tally> tallies;
};

struct Guard {
  bool enabled;
  double patience;
  std::uint8_t hold;  ///< none, stall or flood.
  std::uint64_t holds;
  double clicks_until_armed, click_weight, stall_evidence, flood_evidence;
  Tally span;
  double changed_clicks;
};

using CountsByCause = std::array<std::uint64_t, 8>;

struct Counts {
  std::uint64_t received, learned, positives, sampled_out, click_lines, set_aside, dropped_in_hold;
  CountsByCause rejected;
};

struct ClickCounts {
  std::uint64_t joined, early, duplicate, late, unmatched;
};

inline constexpr std::size_t quality_bins = 2560;
inline constexpr std::size_t finished_impressions = 1 << 22;

}  // namespace clickodds::v1

namespace clickodds {

// These have no padding, and their bytes are stored as they are.
template <class T>
  requires std::same_as<T, v1::Slot> || std::same_as<T, v1::Name> || std::same_as<T, v1::Example> ||
               std::same_as<T, v1::Stamp> || std::same_as<T, v1::Tally> ||
               std::same_as<T, v1::Click> || std::same_as<T, v1::Counts> ||
               std::same_as<T, v1::ClickCounts>
inline constexpr bool is_stored_raw<T> = true;

namespace v1 {

inline void transfer(Reader& in, Slices& s) {
  in(s.field, s.values, s.tallies);
  in.require(s.tallies.size() == 52 && s.values.size() >= 2 && s.values.size() <= 52,
             "too many slices");
}

inline void transfer(Reader& in, Guard& g) {
  in(g.enabled, g.patience, g.hold, g.holds, g.clicks_until_armed, g.click_weight, g.stall_evidence,
     g.flood_evidence, g.span, g.changed_clicks);
  in.require(g.hold < 3, "an unknown setting");
}

}  // namespace v1
}  // namespace clickodds
