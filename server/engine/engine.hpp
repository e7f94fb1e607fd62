#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/failure.hpp"
#include "server/engine/amendments.hpp"
#include "server/engine/ingest.hpp"
#include "server/engine/start.hpp"
#include "server/engine/updates.hpp"

namespace clickodds {

/// Takes the outcome of a call, on some thread of the engine's, which it must not hold up. The
/// future is ready: `get` returns the value or throws the Failure.
template <class T>
using Done = std::function<void(std::future<T>)>;

struct SamplingChange {
  std::optional<double> r;  ///< Empty for `auto`.
  std::optional<double> negatives_per_click;
};

/// The part of a daemon that learns. It owns the state, its storage, and the threads that work on
/// them. Any thread may call it. Events and orders take effect in the order of the calls, and each
/// is done once it is durable and shows in predictions.
class Engine {
 public:
  /// Recovers the state, or makes a new one. Throws Failure.
  Engine(const EngineOptions& options, Telemetry& telemetry, const Restore& restore = {});
  ~Engine() { stop(); }

  // These are for its owner, in this order.
  void start();
  /// From now on, a failing journal drops what is queued. None of that has been acknowledged.
  void stop_retrying() { pipeline_.stop_retrying(); }
  /// Calls that it has not begun are never done.
  void stop();
  /// Learns what is queued, and saves. Throws Failure.
  void finish();

  // Events.

  /// Takes a whole document of event lines. `source` is one of a few names, for messages.
  void submit(std::string source, std::string lines, Done<Receipt> done) {
    submit_once(std::move(source), "", std::move(lines), std::move(done));
  }
  /// The same, but a document that comes again with its `key` only gets its first receipt.
  void submit_once(std::string source, std::string key, std::string lines, Done<Receipt> done);
  /// Takes the records and empties them. It returns once they are queued, which may take a while.
  void submit(std::span<Records* const> stretches);
  /// See `Decoders::set_behind`.
  void set_behind(const void* source, bool behind) { decoders_.set_behind(source, behind); }

  /// A port that runs on their loops can hand them its lines where they lie, without a copy.
  [[nodiscard]] std::deque<Ingest>& ingests() { return ingests_; }

  // Orders.

  void change_sampling(std::string model, SamplingChange change, Done<Sampler> done);
  /// The outcome says whether the guard was holding.
  void end_hold(std::string model, Done<bool> done);
  /// Calls `order` after all earlier calls. No event is taken meanwhile.
  void amend(std::function<Saved(Amendments&)> order, Done<Saved> done);

  // These need an engine that `saves`.
  void take_checkpoint(Done<Saved> done);
  void list_checkpoints(Done<Catalog::Files> done);

  // Reading.

  [[nodiscard]] const ServedModels& models() const { return live_; }
  /// Null if there is no such model.
  [[nodiscard]] std::shared_ptr<const LiveModel> live(std::string_view model) const {
    return live_.live(model);
  }
  /// Shows `look` a state that stands still, for as long as it takes. Queries go on meanwhile.
  void inspect(std::function<void(const State&)> look, Job done);
  /// The same, but it waits, and throws what `look` throws.
  void inspect(const std::function<void(const State&)>& look);
  /// The updates that a follower of that model lacks. An empty name stands for all.
  void fetch_updates(std::string model, std::optional<FeedPlace> place,
                     Done<std::vector<UpdateFeed::Bytes>> done);
  /// Lets `write` take the updates for a model topic, and waits for it.
  void publish_with(const std::function<void(LiveState&)>& write);
  /// Those of the default model's latest version. They never wait for the learner.
  [[nodiscard]] Published<Figures>::Hold figures() const { return live_.first().figures(); }

  [[nodiscard]] bool saves() const { return store_ != nullptr; }
  /// Null unless it saves.
  [[nodiscard]] Directory* directory() const { return store_ ? &store_->directory() : nullptr; }
  [[nodiscard]] bool joins() const { return decoders_.has_clock(); }
  /// See `Checkpoints::sound`.
  [[nodiscard]] std::optional<std::uint64_t> sound_checkpoint() const {
    return checkpoints_ ? checkpoints_->sound() : std::nullopt;
  }
  /// How far a partition has been learned.
  [[nodiscard]] Origin place_in(const std::string& partition) const;
  /// Empty unless the journal is failing.
  [[nodiscard]] std::string journal_error() const { return pipeline_.status().disk_error; }
  void report(Json& stats) const;
  /// The stats of what it has saved, for all models.
  [[nodiscard]] Json saved_stats() const;

 private:
  template <class T>
  void run_in_turn(Done<T> done, auto work);
  void tick();
  UpdateFeed& feed_of(const std::string& model);

  Telemetry& telemetry_;
  std::deque<Loop> loops_;
  Loop& loop_ = loops_.front();   ///< It also takes the orders, the documents and the checkpoints.
  std::unique_ptr<Store> store_;  ///< Null, like `checkpoints_`, without a data directory.
  LiveState live_;
  UpdateFeed feed_of_all_;
  std::map<std::shared_ptr<LiveModel>, UpdateFeed> feeds_of_one_;
  Pipeline pipeline_;
  Decoders decoders_;
  std::deque<Ingest> ingests_;  ///< One for each loop.
  std::unique_ptr<Checkpoints> checkpoints_;
  Amendments amendments_;

  // As they will be when all that was submitted has been learned:
  std::map<std::string, SamplingSettings> sampling_;  ///< By model, if changed since `amend`.
  KeyedRequests requests_ = live_.state().positions.requests;
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
};

}  // namespace clickodds
