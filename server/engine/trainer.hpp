#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/engine/checkpoints.hpp"
#include "server/engine/ingest.hpp"
#include "server/engine/model_options.hpp"
#include "server/engine/watch.hpp"

namespace clickodds {

struct TrainerOptions {
  ModelOptions model;
  std::string data_dir;  ///< Empty when nothing is saved.
  CheckpointOptions checkpoints;
  std::uint64_t ready_after = 100;
  std::uint64_t join_memory = 256 << 20;
};

/// What a daemon is about to start from.
struct Start {
  std::optional<State>& state;  ///< Empty when the disk has none.
  MakeSpool make_spool;
  /// Throws unless the daemon's flags let it start from this state, or from none.
  std::function<void(const std::optional<State>&)> vet;
};

/// Returns true if it has replaced the state.
using Restore = std::function<bool(const Start&)>;

/// The parts of a daemon that learns, put together. Each says which threads may use it.
struct Trainer {
  /// Recovers the state, or makes a new one. Throws Failure.
  Trainer(const TrainerOptions& options, Loop& ingest_loop, Telemetry& telemetry,
          const Restore& restore);

  /// For any thread.
  void report(Json& stats) const;

  /// Once the loop has stopped: learns what is queued, and saves. Throws Failure.
  void finish();

  Loop& loop;                    ///< Where `ingest` and `checkpoints` run.
  std::unique_ptr<Store> store;  ///< Null, like `checkpoints`, without a data directory.
  LiveState live;
  Pipeline pipeline;
  Ingest ingest;
  std::unique_ptr<Checkpoints> checkpoints;
  Watch watch;
};

}  // namespace clickodds
