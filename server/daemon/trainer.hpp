#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "server/commands/model_options.hpp"
#include "server/daemon/checkpoints.hpp"
#include "server/daemon/ingest.hpp"
#include "server/daemon/watch.hpp"

namespace clickodds {

struct TrainerOptions {
  ModelOptions model;
  std::string data_dir;  ///< Empty when nothing is saved.
  CheckpointOptions checkpoints;
  std::uint64_t ready_after = 100;
  std::uint64_t join_memory = 256 << 20;
};

/// Has a say in the state that the daemon starts from, which is empty when the disk has none. It
/// returns true if it has changed or replaced that.
using Restore = std::function<bool(std::optional<State>&, const MakeSpool&)>;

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
