#pragma once

#include "core/base/failure.hpp"
#include "server/engine/checkpoints.hpp"
#include "server/engine/model_options.hpp"

namespace clickodds {

/// A model version, and the checkpoints around it. An engine that saves nothing has none.
struct Saved {
  std::uint64_t version = 0;
  std::optional<std::uint64_t> checkpoint;
  std::optional<std::uint64_t> undo;      ///< The checkpoint of the model that it replaced.
  std::optional<std::uint64_t> restored;  ///< The checkpoint that a rollback went back to.
};

class NoSuchCheckpoint : public Failure {
 public:
  using Failure::Failure;
};

class NoSuchModel : public Failure {
 public:
  explicit NoSuchModel(std::string_view name);
};

/// The orders that change a model by other means than learning. Each is on the disk before it is
/// served, so a crash leaves the state from before it or the one after. Settings and weights reach
/// events, queries and the disk together, after all earlier events have been learned.
///
/// For the thread that takes orders, while the decoders are paused. Each throws UsageError for an
/// order that it refuses, or another Failure, and has then changed nothing.
class Amendments {
 public:
  /// `store` and `checkpoints` are null if nothing is saved.
  Amendments(LiveState& live, Pipeline& pipeline, Decoders& decoders, Telemetry& telemetry,
             Store* store, Checkpoints* checkpoints)
      : live_(live),
        pipeline_(pipeline),
        decoders_(decoders),
        telemetry_(telemetry),
        store_(store),
        checkpoints_(checkpoints) {}

  /// Makes no version if the settings are so already.
  Saved change_settings(std::string_view name, ModelOptions options);
  /// Serves and goes on learning from the model in these bytes of a model file.
  Saved replace_model(std::string_view name, std::string_view file);
  /// Replaces the model with that of a checkpoint, by default the newest. While the default model's
  /// clicks have stopped, its default is the one that `Checkpoints` has found sound.
  Saved roll_back(std::string_view name, std::optional<std::uint64_t> checkpoint);

  /// Adds the model, or changes the settings of the one that has this name.
  Saved put_model(const std::string& name, const ModelOptions& options);
  Saved delete_model(std::string_view name);
  /// A copy trades places with the model that it came from.
  Saved promote(std::string_view name);

 private:
  const State& settled(std::string_view name);
  Saved swap_in(const State& model, std::optional<Revision> revision, const RunSettings& settings);
  Saved commit(std::string_view name, const Amendment& amendment, Saved saved = {});
  void tell(std::string_view name, Mark kind, const std::string& message);

  LiveState& live_;
  Pipeline& pipeline_;
  Decoders& decoders_;
  Telemetry& telemetry_;
  Store* store_;
  Checkpoints* checkpoints_;
};

}  // namespace clickodds
