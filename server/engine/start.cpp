#include "server/engine/start.hpp"

#include "server/storage/shelf_spool.hpp"

namespace clickodds {

State starting_state(const EngineOptions& options, Store* store, const Restore& restore,
                     const DiskSpool::Wait& wait) {
  const MakeSpool make_spool = [&] {
    const std::filesystem::path directory =
        store != nullptr ? options.data_dir : std::filesystem::temp_directory_path().string();
    Spools spools{std::make_unique<DiskSpool>(directory, options.join_memory, wait)};
    for (std::size_t queue = 0; queue < spools.maturing.size(); ++queue) {
      if (store != nullptr) {
        spools.maturing[queue] = std::make_unique<ShelfSpool>(store->directory(), queue, wait);
      } else {
        spools.maturing[queue] = std::make_unique<DiskSpool>(directory, 0, wait);
      }
    }
    return spools;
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
  bool changed = restore && restore({state, make_spool, vet});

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
    ModelHead& head = state->model.head;  // A file vouches for a model, if that knows anything.
    head.pretrained = state->model.trained() && (head.pretrained || head.clicks > 0);
    changed = true;
  }
  if (changed && store != nullptr) store->amend(*state, state->model);
  return std::move(*state);
}

}  // namespace clickodds
