#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/join/resumable_joiner.hpp"
#include "core/learning/batch.hpp"
#include "core/sampling/sampler.hpp"
#include "proto/events/skimmer.hpp"
#include "server/metrics/telemetry.hpp"
#include "server/workers/block_pool.hpp"

namespace clickodds {

struct JoinSettings {
  std::string from;
  std::string to;
  std::string outcome = "click";
  double window = 0;  ///< Seconds.
  SamplingSettings sampling;
  std::uint64_t memory = 256 << 20;
};

/// Lines that have been written, by what they are.
struct WrittenCounts {
  std::uint64_t positive = 0;
  std::uint64_t negative = 0;
  std::uint64_t passed = 0;  ///< Other outcomes.
};

/// Since the worker started. What a replay reads again is not counted again.
struct WorkerCounts {
  std::array<std::uint64_t, 3> lines{};       ///< That were skimmed, by `Skim::Kind`.
  std::array<std::uint64_t, 3> wrong_keys{};  ///< Among those.
  std::uint64_t received = 0;
  std::uint64_t sampled_out = 0;
  CountsByCause rejected{};
  ResumableJoiner::Counts join;
  WrittenCounts written;
};

/// What the partitions of one worker share. For that worker's thread.
struct Workbench {
  /// Throws Failure.
  Workbench(JoinSettings join_settings, Telemetry& shared_telemetry)
      : settings(std::move(join_settings)), telemetry(shared_telemetry) {}

  /// Adds the counts to the document of `/v1/stats`, under the daemon's names where it has them.
  void report(Json& stats) const;

  const JoinSettings settings;
  Telemetry& telemetry;
  const Sampler sampler{settings.sampling};
  BlockPool pool{settings.memory};
  Skimmer skimmer{settings.outcome};
  WorkerCounts counts;
  // Padded copies of what is in hand.
  std::string record;
  std::string line;
};

}  // namespace clickodds
