#pragma once

#include <memory>

#include "core/learning/state.hpp"
#include "proto/formats/frames.hpp"

namespace clickodds {

inline constexpr Format model_format{"clickodds model\n", 2};

/// How much of a state goes into a model file. The format is the same.
enum class Contents : std::uint8_t {
  everything,
  /// Without what belongs to one daemon's streams: resume points, and impressions and clicks that
  /// are still waiting. Those count as never received.
  model_only,
};

/// With `model` in place of the state's own.
void write_state(const State& state, const Model& model, const ByteSink& sink,
                 Contents contents = Contents::everything);

inline void write_state(const State& state, const ByteSink& sink,
                        Contents contents = Contents::everything) {
  write_state(state, state.model, sink, contents);
}

/// Waiting impressions go into `spool`. Throws Damage.
State read_state(const ByteSource& source,
                 std::unique_ptr<Spool> spool = std::make_unique<MemorySpool>());

}  // namespace clickodds
