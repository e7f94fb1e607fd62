#pragma once

#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/failure.hpp"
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

  void change_sampling(SamplingChange change, Done<Sampler> done);
  /// The outcome says whether the guard was holding.
  void end_hold(Done<bool> done);

  // These two make a new version. Its settings and its weights reach events, queries and the disk
  // together, after all earlier events have been learned.
  /// Makes none if the settings are so already.
  void change_features(FeatureOptions change, Done<Saved> done);
  /// Serves and goes on learning from the model in these bytes of a model file.
  void replace_model(std::string file, Done<Saved> done);

  // These need an engine that `saves`.
  void take_checkpoint(Done<Saved> done);
  void list_checkpoints(Done<Catalog::Files> done);
  /// Replaces the model with that of a checkpoint, by default the newest. While clicks have
  /// stopped, the default is the `sound_checkpoint`.
  void roll_back(std::optional<std::uint64_t> checkpoint, Done<Saved> done);

  // Reading.

  [[nodiscard]] const ServedModel& model() const { return live_; }
  /// Shows `look` a state that stands still, for as long as it takes. Queries go on meanwhile.
  void inspect(std::function<void(const State&)> look, Job done);
  /// The same, but it waits, and throws what `look` throws.
  void inspect(const std::function<void(const State&)>& look);
  /// The updates that a follower lacks.
  void fetch_updates(std::optional<FeedPlace> place, Done<std::vector<UpdateFeed::Bytes>> done);
  /// Lets `write` take the updates for a model topic, and waits for it.
  void publish_with(const std::function<void(LiveState&)>& write);
  /// Those of the latest version. They never wait for the learner.
  [[nodiscard]] Published<Figures>::Hold figures() const { return live_.figures(); }

  [[nodiscard]] bool saves() const { return store_ != nullptr; }
  /// Null unless it saves.
  [[nodiscard]] Directory* directory() const { return store_ ? &store_->directory() : nullptr; }
  [[nodiscard]] bool joins() const { return decoders_.has_clock(); }
  [[nodiscard]] Sampler sampler() const { return figures()->sampler; }
  /// See `Checkpoints::sound`.
  [[nodiscard]] std::optional<std::uint64_t> sound_checkpoint() const {
    return checkpoints_ ? checkpoints_->sound() : std::nullopt;
  }
  /// How far a partition has been learned.
  [[nodiscard]] Origin place_in(const std::string& partition) const;
  /// Empty unless the journal is failing.
  [[nodiscard]] std::string journal_error() const { return pipeline_.status().disk_error; }
  void report(Json& stats) const;

 private:
  template <class T>
  void run_in_turn(Done<T> done, auto work);
  void tick();
  Saved change_features_now(const FeatureOptions& change);
  Saved swap_in(const std::function<Revision(const State&)>& make);

  Telemetry& telemetry_;
  std::deque<Loop> loops_;
  Loop& loop_ = loops_.front();   ///< It also takes the orders, the documents and the checkpoints.
  std::unique_ptr<Store> store_;  ///< Null, like `checkpoints_`, without a data directory.
  LiveState live_;
  UpdateFeed feed_;
  Pipeline pipeline_;
  Decoders decoders_;
  std::deque<Ingest> ingests_;  ///< One for each loop.
  std::unique_ptr<Checkpoints> checkpoints_;

  // As they will be when all that was submitted has been learned:
  SamplingSettings sampling_ = live_.state().sampler.settings;
  KeyedRequests requests_ = live_.state().positions.requests;
  std::chrono::steady_clock::time_point last_tick_ = std::chrono::steady_clock::now();
};

}  // namespace clickodds
