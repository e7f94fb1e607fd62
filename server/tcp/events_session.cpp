#include "server/tcp/events_session.hpp"

#include "core/base/text.hpp"

namespace clickodds {
namespace {

constexpr std::size_t max_plain_errors = 100;
/// A client with so many unread replies is not read from.
constexpr std::size_t max_unsent_bytes = 1 << 20;

}  // namespace

std::string refusal_line(const std::string& reason, bool retry) {
  std::string line;
  append_reply(line, {.kind = Reply::Kind::refused, .error = reason, .retry = retry});
  return line;
}

EventsSession::EventsSession(EventsPort& port, Ingest& ingest, const std::string& peer, Job wake)
    : port_(port),
      ingest_(ingest),
      peer_(peer),
      wake_(std::move(wake)),
      stream_(ingest.open_stream(Origin::Kind::unnamed, peer)) {}

void EventsSession::commit(std::size_t bytes, bool backlog) {
  if (!std::exchange(heard_, true) && starts_tls({space_.data(), bytes})) {
    return refuse("this port does not use TLS");
  }
  lines_.commit(bytes);
  ingest_.set_behind(this, backlog_ = backlog);
}

EventsSession::Next EventsSession::advance() {
  if (phase_ == Phase::opening) open();
  if (phase_ == Phase::streaming) take_lines();
  switch (phase_) {
    case Phase::opening: return Next::read_opening;
    case Phase::streaming: return unsent_.size() < max_unsent_bytes ? Next::read : Next::wait;
    case Phase::closed: return Next::close;
    default: return Next::wait;
  }
}

/// Only a plain sender that has finished may leave out its last newline.
std::optional<Line> EventsSession::next_line() {
  std::optional<Line> line = lines_.next();
  if (!line && end_ == End::finished && !acknowledged_mode_) line = lines_.last();
  return line;
}

void EventsSession::open() {
  const std::optional<Line> line = next_line();
  if (!line) {
    if (end_) close();
    return;
  }
  const Opening opening = decode_opening(*line);
  if (!admit(opening)) return;
  if (opening.kind == Opening::Kind::acknowledged) return greet(opening.hello);
  phase_ = Phase::streaming;
  take(*line);
}

bool EventsSession::admit(const Opening& opening) {
  const std::string& token = opening.hello.token;
  const Tokens::Answer answer = port_.tokens.check(token, Role::send);
  if (opening.kind == Opening::Kind::refused) {
    refuse(opening.refusal);
  } else if (answer == Tokens::Answer::wrong_role) {
    refuse("the token is not for sending events");
  } else if (answer != Tokens::Answer::granted) {
    refuse(token.empty() ? R"(a token is needed: begin with {"hello":{"token":"..."}})"
                         : "the token is wrong");
  } else if (const std::string error = ingest_.journal_error(); !error.empty()) {
    refuse("nothing is taken while the journal is failing: " + error, true);
  }
  return phase_ != Phase::closed;
}

/// The lines of a producer's earlier connection may still be queued, so it waits for them.
void EventsSession::greet(const Hello& hello) {
  acknowledged_mode_ = true;
  stream_.source.upstream_r = hello.upstream_r.value_or(stream_.source.upstream_r);
  if (hello.producer.empty()) return resume(hello);

  stream_.origin = {Origin::Kind::producer, hello.producer};
  stream_.source.name = hello.producer;
  claim_name(hello.producer);
  phase_ = Phase::resuming;
  ingest_.when_learned(hello.producer, [this, hello](std::uint64_t lines) {
    stream_.origin.position = lines;
    displaced() ? close() : resume(hello);
    wake_();
  });
}

/// When it returns, no earlier session of the producer will submit another line. The port's lock is
/// held until then, so that a third cannot overtake the second.
void EventsSession::claim_name(const std::string& producer) {
  claim_->loop = &ingest_.loop();
  claim_->wake = wake_;
  const std::scoped_lock lock(port_.mutex);
  const std::shared_ptr earlier = std::exchange(port_.producers[producer], claim_);
  if (!earlier) return;
  const std::scoped_lock between_reads(earlier->mutex);
  earlier->displaced = true;
  earlier->loop->post([earlier] {
    if (earlier->wake) earlier->wake();
  });
}

void EventsSession::resume(const Hello& hello) {
  submitted_ = learned_ = told_ = stream_.origin.position;
  if (hello.first.value_or(0) > told_ + 1) {
    return refuse(fmt::format(
        "lines {} to {} are missing: the daemon has {} from this producer, whose first is {}",
        told_ + 1, *hello.first - 1, told_, *hello.first));
  }
  append_reply(unsent_,
               {.kind = Reply::Kind::resume, .line = told_, .outcomes = ingest_.outcomes().list()});
  phase_ = Phase::streaming;
}

void EventsSession::take_lines() {
  std::unique_lock lock(claim_->mutex);
  if (!displaced()) {
    while (unsent_.size() < max_unsent_bytes) {
      const std::optional<Line> line = next_line();
      if (!line) break;
      take(*line);
    }
    if (stream_.origin.position > submitted_) submit();
    if (!end_ || unsent_.size() >= max_unsent_bytes) return;
    stream_.origin.ended = end_ == End::finished;
    if (stream_.origin.ended) submit();
  }
  lock.unlock();
  leave();
}

void EventsSession::take(const Line& line) {
  if (Verdict rejection = ingest_.add(line, stream_)) [[unlikely]] {
    if (!acknowledged_mode_ && ++errors_ > max_plain_errors) return;
    append_reply(unsent_,
                 {Reply::Kind::rejected, stream_.origin.position, std::move(rejection->message)});
  }
}

void EventsSession::submit() {
  submitted_ = stream_.origin.position;
  if (!acknowledged_mode_) return ingest_.submit(stream_.origin);
  const auto acknowledge = [this, line = submitted_] {
    learned_ = line;
    wake_();
  };
  ingest_.submit(stream_.origin, acknowledge, /*urgent=*/!backlog_);
}

/// It closes when all that it took has been learned, so no call from `Ingest` can come later.
void EventsSession::leave() {
  phase_ = Phase::leaving;
  withdraw();
  ingest_.when_learned([this] {
    learned_ = submitted_;
    close();
    wake_();
  });
}

void EventsSession::withdraw() {
  ingest_.set_behind(this, false);
  if (!std::exchange(claim_->wake, {})) return;
  const std::scoped_lock lock(port_.mutex);
  const auto named = port_.producers.find(stream_.origin.name);
  if (named != port_.producers.end() && named->second == claim_) port_.producers.erase(named);
}

void EventsSession::close() {
  withdraw();
  if (!acknowledged_mode_ || told_ < learned_) append_ack();
  unsent_ += why_it_ends();
  phase_ = Phase::closed;
}

void EventsSession::refuse(const std::string& reason, bool retry) {
  withdraw();
  ++port_.counts.refused;
  port_.diagnostics("refused {}: {}", peer_, reason);
  unsent_ += refusal_line(reason, retry);
  phase_ = Phase::closed;
}

std::string EventsSession::why_it_ends() {
  if (displaced()) return refusal_line("a newer connection has this producer's name", false);
  if (end_ == End::timeout) return refusal_line("the connection was silent for too long", true);
  if (end_ == End::shutdown) return refusal_line("the daemon is shutting down", true);
  if (!lines_.last()) return {};
  const std::uint64_t line = stream_.origin.position + 1;
  port_.diagnostics("line {} of {} has no newline, and was not taken", line,
                    excerpt(stream_.source.name));
  return refusal_line(fmt::format("line {} has no newline, and was not taken", line), true);
}

/// A plain sender may not be reading, so it is told nothing until the end.
bool EventsSession::has_output() const {
  return (acknowledged_mode_ || phase_ == Phase::closed) && (!unsent_.empty() || told_ < learned_);
}

std::string EventsSession::take_output() {
  if (told_ < learned_) append_ack();
  return std::exchange(unsent_, {});
}

void EventsSession::append_ack() {
  told_ = learned_;
  append_reply(unsent_, {.kind = Reply::Kind::ack, .line = told_});
}

}  // namespace clickodds
