#include "server/engine/engine.hpp"

#include <latch>

#include "proto/formats/model_file.hpp"
#include "server/engine/replacement.hpp"
#include "server/reports/stats.hpp"

namespace clickodds {
namespace {

std::unique_ptr<Store> open_store(const EngineOptions& options) {
  if (options.data_dir.empty()) {
    announce(Severity::warning, "without a data directory, nothing is saved on this machine");
    return nullptr;
  }
  auto store = std::make_unique<Store>(lock_directory(options.data_dir), options.checkpoints.keep);
  announce(Severity::info, "the state is kept in {}", options.data_dir);
  return store;
}

std::deque<Loop> ingest_loops(std::size_t count) {
  std::deque<Loop> loops;
  while (loops.size() < threads_or_default(count)) loops.emplace_back("ingest");
  return loops;
}

/// What `work` returns or throws.
template <class T>
std::future<T> outcome_of(const auto& work) {
  std::promise<T> promise;
  try {
    promise.set_value(work());
  } catch (const Failure&) {
    promise.set_exception(std::current_exception());
  }
  return promise.get_future();
}

}  // namespace

Engine::Engine(const EngineOptions& options, Telemetry& telemetry, const Restore& restore)
    : telemetry_(telemetry),
      loops_(ingest_loops(options.threads)),
      store_(open_store(options)),
      live_(starting_state(options, store_.get(), restore), options.ready_after),
      pipeline_(live_, store_.get()),
      decoders_(loops_.size(), live_, pipeline_, telemetry) {
  for (Loop& loop : loops_) ingests_.emplace_back(loop, decoders_, live_, pipeline_, telemetry);
  if (store_) {
    checkpoints_ =
        std::make_unique<Checkpoints>(options.checkpoints, live_, decoders_, pipeline_, *store_);
    loop_.every(std::chrono::milliseconds(50), [this] { checkpoints_->take_if_due(); });
  }
  if (decoders_.has_clock()) {
    const std::chrono::duration<double> interval(JoinClock::tick_seconds);
    loop_.every(std::chrono::round<std::chrono::milliseconds>(interval), [this] { tick(); });
  }
  if (options.model.change_features) change_features_now(options.model.features);
}

void Engine::start() {
  for (Loop& loop : loops_) loop.start();
}

void Engine::stop() {
  for (Loop& loop : loops_) loop.stop();
}

void Engine::tick() {
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(last_tick_, now);
  const bool submitted = decoders_.tick(elapsed.count());
  // A thread that is held up may have clicks in its sockets, so it is behind until it says not.
  for (Loop& loop : loops_) {
    decoders_.set_behind(&loop, true);
    loop.post([this, &loop] { decoders_.set_behind(&loop, false); });
  }

  // The learner hears of the time through batches, so windows need them even when nothing comes.
  const auto has_waiting = [](const Figures::OfJoin& join) {
    return join.pending > 0 || join.has_waiting_clicks;
  };
  if (submitted || pipeline_.status().queued_bytes > 0 || !has_waiting(figures()->join)) return;
  ingests_.front().submit({});
}

void Engine::finish() {
  pipeline_.drain();
  if (checkpoints_) announce(Severity::info, "saved checkpoint {}", checkpoints_->take());
}

void Engine::submit_once(std::string source, std::string key, std::string lines,
                         Done<Receipt> done) {
  loop_.post([this, source = std::move(source), key = std::move(key), lines = std::move(lines),
              done = std::move(done)]() mutable {
    try {
      ingests_.front().submit_document(
          source, key, lines, requests_,
          [done](const Receipt& receipt) { done(outcome_of<Receipt>([&] { return receipt; })); });
    } catch (const KeyReused&) {
      done(outcome_of<Receipt>([]() -> Receipt { throw; }));
    }
  });
}

void Engine::submit(std::span<Records* const> stretches) {
  std::latch queued(std::ssize(stretches));
  for (Records* stretch : stretches) {
    Ingest& ingest = ingests_[stretch->number % ingests_.size()];
    ingest.loop().post([&, stretch] {
      ingest.submit_records(*stretch);
      stretch->text.clear();
      stretch->records.clear();
      queued.count_down();
    });
  }
  queued.wait();
}

void Engine::change_sampling(SamplingChange change, Done<Sampler> done) {
  loop_.post([this, change, done = std::move(done)] {
    SamplingSettings settings = sampling_;
    settings.auto_r = !change.r;
    settings.r = change.r.value_or(settings.r);
    settings.negatives_per_click =
        change.negatives_per_click.value_or(settings.negatives_per_click);
    try {
      settings.validate();
    } catch (const UsageError&) {
      return done(outcome_of<Sampler>([]() -> Sampler { throw; }));
    }
    telemetry_.mark(Mark::change,
                    change.r ? fmt::format("r was set to {}.", *change.r) : "r was set to auto.");
    ingests_.front().change_sampling(sampling_ = settings, [this, done] {
      done(outcome_of<Sampler>([this] { return sampler(); }));
    });
  });
}

void Engine::end_hold(Done<bool> done) {
  loop_.post([this, done = std::move(done)] {
    const bool holding = figures()->guard.hold != Guard::Hold::none;
    const Job answer = [done, holding] { done(outcome_of<bool>([&] { return holding; })); };
    if (holding) telemetry_.mark(Mark::change, "The guard was told to resume.");
    holding ? ingests_.front().end_hold(answer) : answer();
  });
}

/// Runs `work` after the calls before it. No event is taken meanwhile.
template <class T>
void Engine::run_in_turn(Done<T> done, auto work) {
  loop_.post([this, done = std::move(done), work = std::move(work)] {
    const Decoders::Pause pause(decoders_);
    done(outcome_of<T>(work));
  });
}

void Engine::change_features(FeatureOptions change, Done<Saved> done) {
  run_in_turn(std::move(done),
              [this, change = std::move(change)] { return change_features_now(change); });
}

Saved Engine::change_features_now(const FeatureOptions& change) {
  pipeline_.drain();
  const Model& model = live_.state().model;
  const FeatureSettings settings = change.over(model.features());
  if (settings == model.features()) return {.version = model.head.version};
  const std::string what = describe_change(model.features(), settings);
  const Saved saved = swap_in([&](const State& state) { return checked_change(state, settings); });
  announce(Severity::info, "model version {} has other features: {}", saved.version, what);
  telemetry_.mark(Mark::change, fmt::format("The features were changed: {}.", what));
  return saved;
}

void Engine::replace_model(std::string file, Done<Saved> done) {
  run_in_turn(std::move(done), [this, file = std::move(file)] {
    const Saved saved = swap_in([&](const State& state) {
      try {
        State other = read_state(source_of(file), Spools::discarding());
        check_model_file(state, other, live_.ready_after());
        other.model.head.pretrained = true;
        return adopt_model(state, std::move(other));
      } catch (const Damage& damage) {
        throw UsageError("cannot load that model: {}", damage.what());
      }
    });
    announce(Severity::info, "model version {} is from a model file", saved.version);
    telemetry_.mark(Mark::change, "The model was replaced by one from a file.");
    return saved;
  });
}

/// The model is on the disk before it is served, so a crash leaves the old one or the new.
Saved Engine::swap_in(const std::function<Revision(const State&)>& make) {
  pipeline_.drain();  // The state now has no writer, so it is read without a lock.
  Revision revision = make(live_.state());
  Saved saved{.version = live_.state().model.head.version + 1};
  revision.model.head.version = saved.version;
  if (checkpoints_) saved.undo = checkpoints_->take_for_undo();
  pipeline_.call_between_batches([&] {
    live_.revise(revision, [&] {
      if (checkpoints_) saved.checkpoint = checkpoints_->take_with(revision.model);
    });
  });
  decoders_.adopt_model();
  return saved;
}

void Engine::take_checkpoint(Done<Saved> done) {
  run_in_turn(std::move(done), [this] {
    const std::uint64_t checkpoint = checkpoints_->take();
    return Saved{.version = live_.state().model.head.version, .checkpoint = checkpoint};
  });
}

void Engine::list_checkpoints(Done<Catalog::Files> done) {
  run_in_turn(std::move(done), [this] { return store_->catalog().checkpoints; });
}

void Engine::roll_back(std::optional<std::uint64_t> checkpoint, Done<Saved> done) {
  run_in_turn(std::move(done), [this, checkpoint] {
    pipeline_.drain();
    const Catalog::Files kept = store_->catalog().checkpoints;
    std::optional<std::uint64_t> chosen = checkpoint;
    if (!chosen)
      chosen =
          live_.state().monitor.clicks_have_stopped() ? sound_checkpoint() : Catalog::newest(kept);
    if (!chosen) throw NoSuchCheckpoint("no warm checkpoint is from before the clicks stopped");
    const std::uint64_t number = *chosen;
    if (!kept.contains(number)) throw NoSuchCheckpoint("checkpoint {} is not kept", number);
    Saved saved = swap_in([&](const State& state) {
      State other = store_->recall(number);
      check_replacement(state, other);
      return adopt_model(state, std::move(other));
    });
    saved.restored = number;
    announce(Severity::info, "rolled back to the weights of checkpoint {}", number);
    telemetry_.mark(Mark::rollback, fmt::format("Rolled back to checkpoint {}.", number));
    return saved;
  });
}

void Engine::inspect(std::function<void(const State&)> look, Job done) {
  pipeline_.between_batches([this, look = std::move(look), done = std::move(done)] {
    look(live_.state());
    done();
  });
}

void Engine::inspect(const std::function<void(const State&)>& look) {
  pipeline_.call_between_batches([&] { look(live_.state()); });
}

void Engine::fetch_updates(std::optional<FeedPlace> place,
                           Done<std::vector<UpdateFeed::Bytes>> done) {
  pipeline_.between_batches([this, place, done = std::move(done)] {
    done(outcome_of<std::vector<UpdateFeed::Bytes>>([&] { return feed_.after(place, live_); }));
  });
}

void Engine::publish_with(const std::function<void(LiveState&)>& write) {
  pipeline_.call_between_batches([&] { write(live_); });
}

Origin Engine::place_in(const std::string& partition) const {
  const auto saved = figures();
  Origin place{Origin::Kind::partition, partition, Origin::nowhere};
  if (saved->partitions.contains(partition)) place.position = saved->partitions.at(partition);
  if (saved->landmarks.contains(partition)) place.landmark = saved->landmarks.at(partition);
  return place;
}

void Engine::report(Json& stats) const {
  stats.update(stats_json(*figures()));
  const Pipeline::Status status = pipeline_.status();
  stats["learner"] = {{"lag_seconds", status.lag_seconds}, {"queued_bytes", status.queued_bytes}};
  if (!checkpoints_) return;
  Json storage = {{"log_failing", !status.disk_error.empty()},
                  {"log_failures", status.disk_failures}};
  if (!status.disk_error.empty()) storage["error"] = status.disk_error;
  checkpoints_->report(storage);
  stats["storage"] = std::move(storage);
}

}  // namespace clickodds
