#include "server/engine/trainer.hpp"

#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

std::unique_ptr<Store> open_store(const TrainerOptions& options) {
  if (!options.data_dir.empty()) {
    return std::make_unique<Store>(lock_directory(options.data_dir), options.checkpoints.keep);
  }
  announce(Severity::warning, "without --data-dir, nothing is saved on this machine");
  return nullptr;
}

State starting_state(const TrainerOptions& options, Store* store, const Restore& restore,
                     const DiskSpool::Wait& wait) {
  const MakeSpool make_spool = [&] {
    const std::filesystem::path directory =
        store != nullptr ? options.data_dir : std::filesystem::temp_directory_path().string();
    return std::make_unique<DiskSpool>(directory, options.join_memory, wait);
  };
  std::optional<State> state = store != nullptr ? store->recover(make_spool) : std::nullopt;
  const bool untouched = state && state->counts.received == 0 && !state->model.head.pretrained;
  if (untouched && !options.model.model.empty()) state.reset();

  const std::string where = state ? "the model in " + options.data_dir : "the model in Kafka";
  const auto vet = [&](const std::optional<State>& candidate) {
    if (candidate) {
      settings_to_resume(*candidate, options.model, where);
    } else {
      open_state(options.model);
    }
  };
  bool changed = restore({state, make_spool, vet});

  if (state) {
    announce(Severity::info, "recovered model version {}, after {} lines{}",
             state->model.head.version, state->counts.received,
             options.model.model.empty() ? "" : "; --model is only for a first start");
    const RunSettings settings = settings_to_resume(*state, options.model, where);
    if (settings != state->settings()) {
      state->configure(settings);
      changed = true;
    }
  } else {
    state = open_state(options.model, make_spool());
    state->model.head.pretrained = !options.model.model.empty();
    changed = true;
  }
  if (changed && store != nullptr) store->amend(*state, state->model);
  return std::move(*state);
}

}  // namespace

Trainer::Trainer(const TrainerOptions& options, Loop& ingest_loop, Telemetry& telemetry,
                 const Restore& restore)
    : loop(ingest_loop),
      store(open_store(options)),
      live([&](const auto& wait) { return starting_state(options, store.get(), restore, wait); },
           options.ready_after),
      pipeline(live, store.get()),
      ingest(loop, live, pipeline, telemetry, options.model.upstream_r),
      watch(live, telemetry) {
  watch.look();
  if (!store) return;
  checkpoints = std::make_unique<Checkpoints>(options.checkpoints, live, pipeline, *store);
  loop.every(std::chrono::milliseconds(50), [this] { checkpoints->take_if_due(); });
}

void Trainer::report(Json& stats) const {
  {
    const auto lock = live.read_lock();
    stats.update(stats_json(live.state()));
  }
  const Pipeline::Status status = pipeline.status();
  stats["learner"] = {{"lag_seconds", status.lag_seconds}, {"queued_bytes", status.queued_bytes}};
  if (!checkpoints) return;
  Json storage = {{"log_failing", !status.disk_error.empty()},
                  {"log_failures", status.disk_failures}};
  if (!status.disk_error.empty()) storage["error"] = status.disk_error;
  checkpoints->report(storage);
  stats["storage"] = std::move(storage);
}

void Trainer::finish() {
  pipeline.drain();
  if (checkpoints) announce(Severity::info, "saved checkpoint {}", checkpoints->take());
}

}  // namespace clickodds
