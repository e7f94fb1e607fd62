#pragma once

#include <functional>
#include <optional>
#include <string>

#include "server/engine/checkpoints.hpp"
#include "server/engine/model_options.hpp"

namespace clickodds {

struct EngineOptions {
  ModelOptions model;
  std::string data_dir;  ///< Empty when nothing is saved.
  CheckpointOptions checkpoints;
  std::uint64_t ready_after = 100;
  std::uint64_t join_memory = 256 << 20;
  std::size_t threads = 0;  ///< That decode. 0 for half of the processors, and at most 8.
  NamedOptions named;
};

/// What a daemon is about to start from.
struct Start {
  std::optional<State>& state;  ///< Empty when the disk has none.
  MakeSpool make_spool;
  /// Throws unless the daemon's flags let it start from this state, or from none.
  std::function<void(const std::optional<State>&)> vet;
};

/// Looks for a newer state than the disk's. Returns true if it has replaced the state.
using Restore = std::function<bool(const Start&)>;

/// The recovered state or a new one, with the options in force and saved. `store` may be null, and
/// `restore` empty. Throws Failure.
State starting_state(const EngineOptions& options, Store* store, const Restore& restore);

}  // namespace clickodds
