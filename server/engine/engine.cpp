#include "server/engine/engine.hpp"

#include <latch>

#include "server/engine/named_models.hpp"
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

/// `source` is a LiveState or a LiveModel, and must outlive the feed.
UpdateFeed::Next updates_of(auto& source, Followers followers) {
  return [&source, followers](bool from_nothing) {
    if (from_nothing) source.forget(followers);
    return source.next_update(followers);
  };
}

bool has_waiting_lines(const LiveModel& model) {
  const auto figures = model.figures();
  return figures->join.pending > 0 || figures->join.has_waiting_clicks;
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
      feed_of_all_(updates_of(live_, Followers::of_all_over_http)),
      pipeline_(live_, store_.get()),
      decoders_(loops_.size(), live_, pipeline_, telemetry),
      checkpoints_(store_ ? std::make_unique<Checkpoints>(options.checkpoints, live_, decoders_,
                                                          pipeline_, *store_)
                          : nullptr),
      amendments_(live_, pipeline_, decoders_, telemetry, store_.get(), checkpoints_.get()) {
  for (Loop& loop : loops_) ingests_.emplace_back(loop, decoders_, live_, pipeline_, telemetry);
  if (store_) loop_.every(std::chrono::milliseconds(50), [this] { checkpoints_->take_if_due(); });
  const std::chrono::duration<double> interval(JoinClock::tick_seconds);
  loop_.every(std::chrono::round<std::chrono::milliseconds>(interval), [this] { tick(); });
  if (options.model.change_features) {
    amendments_.change_settings(
        default_model, {.features = after_promotions(live_.state(), options.model).features});
  }
}

void Engine::start() {
  for (Loop& loop : loops_) loop.start();
}

void Engine::stop() {
  for (Loop& loop : loops_) loop.stop();
}

void Engine::tick() {
  if (!decoders_.has_clock()) return;
  const auto now = std::chrono::steady_clock::now();
  const std::chrono::duration<double> elapsed = now - std::exchange(last_tick_, now);
  const bool submitted = decoders_.tick(elapsed.count());
  // A thread that is held up may have clicks in its sockets, so it is behind until it says not.
  for (Loop& loop : loops_) {
    decoders_.set_behind(&loop, true);
    loop.post([this, &loop] { decoders_.set_behind(&loop, false); });
  }

  // The learner hears of the time through batches, so windows need them even when nothing comes.
  if (submitted || pipeline_.status().queued_bytes > 0) return;
  const auto waits = [this](const std::string& name) { return has_waiting_lines(*live(name)); };
  if (has_waiting_lines(live_.first()) || std::ranges::any_of(live_.names(), waits))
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

void Engine::change_sampling(std::string model, SamplingChange change, Done<Sampler> done) {
  loop_.post([this, name = std::move(model), change, done = std::move(done)] {
    try {
      const auto own = live(name);
      if (!own) throw NoSuchModel(name);
      const auto ordered = sampling_.find(name);
      SamplingSettings settings =
          ordered != sampling_.end() ? ordered->second : own->figures()->sampler.settings;
      settings.auto_r = !change.r;
      settings.r = change.r.value_or(settings.r);
      settings.negatives_per_click =
          change.negatives_per_click.value_or(settings.negatives_per_click);
      settings.validate();
      telemetry_.of(name, own)->mark(Mark::change, change.r
                                                       ? fmt::format("r was set to {}.", *change.r)
                                                       : "r was set to auto.");
      ingests_.front().change_sampling(name, sampling_[name] = settings, [own, done] {
        done(outcome_of<Sampler>([&] { return own->figures()->sampler; }));
      });
    } catch (const Failure&) {
      done(outcome_of<Sampler>([]() -> Sampler { throw; }));
    }
  });
}

void Engine::end_hold(std::string model, Done<bool> done) {
  loop_.post([this, name = std::move(model), done = std::move(done)] {
    const auto own = live_.live(name);
    if (!own) return done(outcome_of<bool>([&]() -> bool { throw NoSuchModel(name); }));
    const bool holding = own->figures()->guard.hold != Guard::Hold::none;
    const Job answer = [done, holding] { done(outcome_of<bool>([&] { return holding; })); };
    if (holding) telemetry_.of(name, own)->mark(Mark::change, "The guard was told to resume.");
    holding ? ingests_.front().end_hold(name, answer) : answer();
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

void Engine::amend(std::function<Saved(Amendments&)> order, Done<Saved> done) {
  run_in_turn(std::move(done), [this, order = std::move(order)] {
    const Saved saved = order(amendments_);
    sampling_.clear();
    pipeline_.between_batches([this] {
      std::erase_if(feeds_of_one_,
                    [](const auto& feed) { return !feed.first->current()->features; });
    });
    return saved;
  });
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

void Engine::inspect(std::function<void(const State&)> look, Job done) {
  pipeline_.between_batches([this, look = std::move(look), done = std::move(done)] {
    look(live_.state());
    done();
  });
}

void Engine::inspect(const std::function<void(const State&)>& look) {
  pipeline_.call_between_batches([&] { look(live_.state()); });
}

UpdateFeed& Engine::feed_of(const std::string& model) {
  if (model.empty()) return feed_of_all_;
  const std::shared_ptr own = live_.live(model);
  if (!own) throw NoSuchModel(model);
  return feeds_of_one_.try_emplace(own, updates_of(*own, Followers::of_one_over_http))
      .first->second;
}

void Engine::fetch_updates(std::string model, std::optional<FeedPlace> place,
                           Done<std::vector<UpdateFeed::Bytes>> done) {
  pipeline_.between_batches([this, name = std::move(model), place, done = std::move(done)] {
    done(outcome_of<std::vector<UpdateFeed::Bytes>>([&] { return feed_of(name).after(place); }));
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

Json Engine::saved_stats() const {
  Json stats = stats_json(*figures());
  for (const std::string& name : live_.names()) {
    if (const auto model = live_.live(name)) stats["models"][name] = stats_json(*model->figures());
  }
  return stats;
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
