#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/examples.hpp"
#include "core/features/names.hpp"
#include "core/learning/declared_delay.hpp"
#include "core/learning/requests.hpp"
#include "core/sampling/sampler.hpp"

namespace clickodds {

using CountsByCause = std::array<std::uint64_t, cause_names.size()>;

/// A record that was read from a partition. While the partition has the same one at that offset,
/// its offsets mean what they did.
struct Landmark {
  std::int64_t offset = 0;
  std::int64_t time = 0;   ///< The record's timestamp.
  std::uint64_t hash = 0;  ///< Of its value.
  bool missing = false;    ///< The partition was cut or made anew, and is not read.
};

/// Where a batch's lines came from, and how far that stream has got.
struct Origin {
  enum class Kind : std::uint8_t { unnamed, producer, partition };

  /// The position of a partition whose first offset is not known yet.
  static constexpr std::uint64_t nowhere = UINT64_MAX;

  Kind kind = Kind::unnamed;
  std::string name;            ///< An unnamed stream has one too, good while it lasts.
  std::uint64_t position = 0;  ///< A producer's lines so far, or a partition's next offset.
  bool ended = false;
  std::optional<Landmark> landmark;
  std::optional<KeyedRequest> request;
};

/// A labelled example of a batch by which the model is compared with another.
struct Probe {
  std::uint64_t example = 0;
  std::uint64_t key = 0;  ///< As in Judged, and so is `r`.
  float r = 1;
  bool sampled_out = false;  ///< It is in the batch only for that.
};

/// One step from an Intake to a Learner, and one record of the write-ahead log. It holds all that
/// the step changes, so the learner's state depends on its batches and on nothing else.
struct Batch {
  Origin origin;
  ExampleList examples;
  /// The number of an earlier model whose examples have the same features, as they do when both
  /// hash alike and keep the same lines. Only that one's list then holds them.
  std::optional<std::uint64_t> like;
  std::uint64_t sampled_out = 0;
  std::uint64_t passed_over = 0;
  CountsByCause rejected{};
  NameList names;
  std::vector<DelayChange> delay_changes;
  std::vector<Probe> probes;
  double clock = 0;                ///< The join clock.
  std::optional<Sampler> sampler;  ///< As the intake left it, when the intake does the sampling.

  // Orders, carried out after the examples.
  std::optional<SamplingSettings> new_sampling;
  bool end_hold = false;

  std::vector<Batch> named;  ///< What the same lines are to each of `State::named`.

  /// Itself for 0, and then the named ones.
  [[nodiscard]] Batch& of_model(std::size_t number) {
    return number == 0 ? *this : named[number - 1];
  }
  [[nodiscard]] const Batch& of_model(std::size_t number) const {
    return number == 0 ? *this : named[number - 1];
  }

  [[nodiscard]] const FeatureStore& features_of(std::size_t number) const {
    return of_model(of_model(number).like.value_or(number)).examples.features;
  }

  /// Of the examples and the names of all models.
  [[nodiscard]] std::size_t bytes() const {
    std::size_t all = examples.bytes() + names.text.size();
    for (const Batch& other : named) all += other.examples.bytes() + other.names.text.size();
    return all;
  }

  void count(const Rejection& rejection) { ++rejected[static_cast<std::size_t>(rejection.cause)]; }

  /// Keeps the memory.
  void clear() {
    origin = {};
    examples.clear();
    like.reset();
    sampled_out = passed_over = 0;
    rejected = {};
    names.clear();
    delay_changes.clear();
    probes.clear();
    sampler.reset();
    new_sampling.reset();
    end_hold = false;
    for (Batch& other : named) other.clear();
  }
};

}  // namespace clickodds
