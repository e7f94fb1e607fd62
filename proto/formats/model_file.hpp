#pragma once

#include <memory>

#include "core/learning/state.hpp"
#include "proto/formats/frames.hpp"

namespace clickodds {

inline constexpr Format model_format{"clickodds model\n", 3};
/// One ExampleList of impressions, in a data directory.
inline constexpr Format waiting_format{"clickodds waiting\n", 3};

/// How much of a state goes into a model file. The format is the same.
enum class Contents : std::uint8_t {
  everything,
  /// The same, but it only refers to the impressions that are in a data directory's own files.
  checkpoint,
  /// Without what belongs to one daemon's streams: resume points, and impressions and clicks that
  /// are still waiting. Those count as never received.
  model_only,
  /// The same, and also without the named models. Whatever its name, it becomes a default model.
  one_model,
};

void write_state(const State& state, const ByteSink& sink,
                 Contents contents = Contents::everything);

/// Waiting impressions go into `spools`. Those that a checkpoint refers to are left behind, and
/// count as never received, unless it is read as a `checkpoint`. As `one_model`, the named models
/// are skipped, and the joiner keeps the number of the `spools`. Throws Damage.
State read_state(const ByteSource& source, Spools spools = {},
                 Contents contents = Contents::everything);

}  // namespace clickodds
