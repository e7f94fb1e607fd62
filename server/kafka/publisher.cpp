#include "server/kafka/publisher.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "server/kafka/topic_reader.hpp"

namespace clickodds {
namespace {

/// The last learner served versions that it never published. This is hours' worth of them.
constexpr std::uint64_t version_leap = std::uint64_t{1} << 36;

constexpr std::chrono::milliseconds retry_pause{500};

Piece await_piece(TopicReader& reader) {
  for (;;) {
    if (const auto piece = reader.next()) return *piece;
  }
}

}  // namespace

Publisher::Publisher(const KafkaConfig& config, const KafkaOptions& options)
    : config_(config), options_(options), id_(random_publisher()) {
  writer_.emplace(config_, health_, options_.model_topic);
}

bool Publisher::take_over(const Start& start) {
  std::optional<State>& state = start.state;
  announce(Severity::info, "reading the topic {} before serving", options_.model_topic);
  writer_->create_topic();
  // Whatever would stop this learner must do so before it has fenced a sound one.
  if (const Survey before = survey(false); before.is_newer_than(state)) {
    start.vet(read_published_state(before, start.make_spool));
  } else {
    start.vet(state);
  }

  const Survey found = claim();
  snapshot_offset_ = found.snapshot;
  if (!found.is_newer_than(state)) return false;
  announce(state ? Severity::warning : Severity::info,
           "taking over from the model in the topic {}{}", options_.model_topic,
           state ? ", which another learner wrote after this disk's" : "");
  // Named producers cannot send again what was acknowledged, so their resume points stay.
  const auto producers = state ? state->positions.producers : Positions{}.producers;
  state.reset();
  state = read_published_state(found, start.make_spool);
  state->positions.producers = producers;
  // A named model's last published version is not in the survey, but is far less than a leap ahead.
  for (State& other : state->named) other.model.head.version += version_leap;
  state->model.head.version = *found.version + version_leap;
  return true;
}

/// Returns all that others committed before they were fenced.
Publisher::Survey Publisher::claim() {
  writer_->fence_others();
  const Piece piece{.publisher = id_, .serial = ++serial_};
  const auto write = [&] { writer_->send(piece, [](const ByteSink&) {}); };
  while (!writer_->transact(write)) std::this_thread::sleep_for(retry_pause);
  return survey(true);
}

/// Throws Damage for a topic that is someone else's.
Publisher::Survey Publisher::survey(bool up_to_claim) {
  Survey found;
  for (TopicReader reader(config_, health_, options_.model_topic);
       up_to_claim || !reader.caught_up();) {
    const auto piece = reader.next();
    if (!piece) continue;
    if (up_to_claim && piece->publisher == id_ && piece->serial == serial_) break;
    found.publisher = piece->publisher;
    if (piece->kind != Piece::Kind::claim) found.version = piece->version;
    if (piece->index == 0 && piece->kind == Piece::Kind::state) found.state = reader.offset();
    if (piece->index == 0 && piece->kind == Piece::Kind::snapshot) found.snapshot = reader.offset();
  }
  return found;
}

State Publisher::read_published_state(const Survey& found, const MakeSpool& make_spool) {
  if (!found.state) {
    throw Failure("the topic {} has lost its last snapshot. To start afresh, delete it",
                  options_.model_topic);
  }
  const std::int64_t offset = *found.state;
  TopicReader reader(config_, health_, options_.model_topic, offset);
  Piece piece = await_piece(reader);
  const auto source = [&](std::span<char> out) {
    std::size_t done = 0;
    while (done < out.size() && !(piece.last && piece.bytes.empty())) {
      if (piece.bytes.empty()) piece = await_piece(reader);
      const std::size_t copied = piece.bytes.copy(&out[done], out.size() - done);
      piece.bytes.remove_prefix(copied);
      done += copied;
    }
    return done;
  };
  try {
    return read_state(source, make_spool());
  } catch (const Damage& damage) {
    throw Failure("the model at offset {} of {} is damaged: {}", offset, options_.model_topic,
                  damage.what());
  }
}

void Publisher::start(Engine& engine) {
  engine_ = &engine;
  // Before any query is answered, so that the next learner's versions start above this one's.
  while (!publish(true)) std::this_thread::sleep_for(retry_pause);
  thread_ = start_thread("kafka-publish", [this] { run(); });
}

void Publisher::run() {
  const std::chrono::duration<double> interval(options_.publish_interval);
  while (!superseded_ && !stop_.try_acquire_for(interval)) try_to_publish(snapshot_due());
  while (!superseded_ && !try_to_publish(true)) std::this_thread::sleep_for(retry_pause);
  stopped_.release();
  if (superseded_) ::kill(::getpid(), SIGTERM);
}

bool Publisher::try_to_publish(bool snapshot) try {
  return publish(snapshot);
} catch (const ProducerLost& error) {
  health_.fail(error.what());
  in_step_ = false;
  superseded_ = !regain_topic();
  return false;
}

/// A broker also fences a producer whose transaction timed out, as in a long outage. Only another
/// learner's claim, which follows its fencing at once, shows that this one has been replaced.
bool Publisher::regain_topic() {
  for (;;) {
    std::this_thread::sleep_for(std::chrono::seconds(3));
    writer_->create_topic();
    if (survey(false).publisher.value_or(id_) != id_) return false;
    try {
      writer_.emplace(config_, health_, options_.model_topic);
      return claim().version <= version_;  // Or else one came just now, and versions would fall.
    } catch (const ProducerLost& error) {
      health_.fail(error.what());
    }
  }
}

/// The rule on bytes bounds the topic, and the time that a replica takes to catch up.
bool Publisher::snapshot_due() const {
  constexpr std::size_t little = 16 << 20;
  const std::chrono::duration<double> age = Clock::now() - snapshot_time_;
  return !in_step_ || age.count() >= options_.snapshot_interval ||
         delta_bytes_ > std::max(little, 4 * snapshot_bytes_);
}

bool Publisher::publish(bool snapshot) {
  const auto write = [&](LiveState& live) {
    // This is decided here, where no order can follow. A delta cannot carry new settings.
    snapshot |= std::exchange(orders_, live.orders()) != live.orders();
    if (snapshot) live.forget(Followers::through_kafka);
    const WeightUpdate update = live.next_update(Followers::through_kafka);
    snapshot = update.features.has_value();
    version_ = update.version;
    in_step_ = true;
    Piece piece{snapshot ? Piece::Kind::snapshot : Piece::Kind::delta, id_, ++serial_, version_};
    const std::size_t bytes = writer_->send(piece, [&](auto& sink) { write_update(update, sink); });
    delta_bytes_ = snapshot ? 0 : delta_bytes_ + bytes;
    if (!snapshot) return;

    // Lines that came over TCP cannot be had again, so their resume points would mislead.
    const auto contents =
        options_.events_topic.empty() ? Contents::model_only : Contents::everything;
    piece.kind = Piece::Kind::state;
    snapshot_bytes_ = bytes + writer_->send(piece, [&](auto& sink) {
      write_state(live.state(), sink, contents);
    });
  };
  const auto offset = writer_->transact([&] { engine_->publish_with(write); });
  if (!offset) {
    in_step_ = false;
    return false;
  }
  committed_version_ = version_;
  if (std::exchange(last_offset_, *offset) >= *offset) {  // The topic was made anew.
    snapshot_offset_.reset();
    if (!snapshot) in_step_ = false;
  }
  if (!snapshot) return true;
  snapshot_time_ = Clock::now();
  // The one before stays, so that a replica which is reading it can finish.
  if (const auto before = std::exchange(snapshot_offset_, offset)) writer_->delete_before(*before);
  return true;
}

void Publisher::finish() {
  stop_.release();
  if (!stopped_.try_acquire_for(std::chrono::seconds(10))) {
    const bool kept_elsewhere = engine_->saves() || !options_.events_topic.empty();
    announce(kept_elsewhere ? Severity::warning : Severity::error,
             "leaving without a last snapshot, since Kafka has not taken it{}",
             kept_elsewhere ? "" : ": what was learned since the one before is lost");
    // Nothing can interrupt a commit, and the next learner will abort it.
    std::_Exit(kept_elsewhere ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  if (superseded_)
    throw Failure("another learner has taken over the topic {}", options_.model_topic);
}

Json Publisher::report() const {
  Json json = health_.report();
  json["model_version"] = committed_version_.load();
  return json;
}

}  // namespace clickodds
