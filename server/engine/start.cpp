#include "server/engine/start.hpp"

#include "core/base/failure.hpp"
#include "server/engine/memory.hpp"
#include "server/engine/named_models.hpp"
#include "server/io/model_files.hpp"
#include "server/storage/disk_spool.hpp"
#include "server/storage/shelf_spool.hpp"

namespace clickodds {
namespace {

/// A restart with the same flags goes on from the saved state. Any other file would be left unused
/// while the user believes that it is served.
void require_first_model(const State& saved, std::optional<std::uint64_t> checksum,
                         const EngineOptions& options) {
  const std::optional<std::uint64_t>& first = saved.positions.first_model;
  if (first ? first == checksum : saved.model.head.pretrained) return;
  throw UsageError(
      "{0} holds a model that did not start from --model {1}. To go on with that model, leave out "
      "--model. To replace it, do the same and send the file to PUT /v1/model. To start from the "
      "file, give an empty --data-dir, or --data-dir none",
      options.data_dir, options.model.model);
}

}  // namespace

State starting_state(const EngineOptions& options, Store* store, const Restore& restore) {
  const MakeSpool make_spool = [&] {
    const std::filesystem::path directory =
        store != nullptr ? options.data_dir : std::filesystem::temp_directory_path().string();
    Spools spools{std::make_unique<DiskSpool>(directory, options.join_memory)};
    for (std::size_t queue = 0; queue < spools.maturing.size(); ++queue) {
      if (store != nullptr) {
        spools.maturing[queue] = std::make_unique<ShelfSpool>(store->directory(), queue);
      } else {
        spools.maturing[queue] = std::make_unique<DiskSpool>(directory, 0);
      }
    }
    return spools;
  };
  std::optional<State> state = store != nullptr ? store->recover(make_spool) : std::nullopt;
  const bool untouched = state && state->counts.received == 0 && !state->model.head.pretrained;
  const bool has_file = !options.model.model.empty();
  const auto checksum = has_file ? model_checksum(options.model.model) : 0;
  if (untouched && has_file) state.reset();
  if (state && has_file) require_first_model(*state, checksum, options);

  const std::string place = state ? options.data_dir : "Kafka";
  const auto settings_for = [&](const State& saved) {
    return settings_to_resume(saved, after_promotions(saved, options.model),
                              "the model in " + place);
  };
  const auto vet = [&](const std::optional<State>& candidate) {
    if (candidate) {
      settings_for(*candidate);
      check_declared(*candidate, options.named, place);
    } else {
      State fresh = open_state(options.model);
      declare_models(fresh, options.named, place);
    }
  };
  bool changed = restore && restore({state, make_spool, vet});

  if (state) {
    announce(Severity::info, "recovered model version {}, after {} lines{}",
             state->model.head.version, state->counts.received,
             has_file ? "; --model is only for a first start" : "");
    const RunSettings settings = settings_for(*state);
    if (settings != state->settings()) {
      state->configure(settings);
      changed = true;
    }
  } else {
    state = open_state(options.model, make_spool());
    require_address_space(state->model.features());
    state->positions.first_model = checksum;
    for (State* model : state->models()) {
      ModelHead& head = model->model.head;  // A file vouches for a model, if that knows anything.
      head.pretrained = model->model.trained() && (head.pretrained || head.clicks > 0);
    }
    changed = true;
  }
  changed |= forget_promotions(*state, options.model);
  changed |= declare_models(*state, options.named, place);
  if (has_file) changed |= std::exchange(state->positions.first_model, checksum) != checksum;
  if (changed && store != nullptr) store->amend(*state);
  return std::move(*state);
}

}  // namespace clickodds
