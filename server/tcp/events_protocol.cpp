#include "server/tcp/events_protocol.hpp"

#include <map>

#include "core/base/text.hpp"
#include "proto/ingest/messages.hpp"
#include "server/net/connection.hpp"

namespace clickodds {
namespace {

using Cutoff = Connection::Cutoff;

constexpr std::size_t max_plain_errors = 100;
constexpr std::size_t max_unsent_bytes = 1 << 20;
/// At shutdown, enough for all that the kernel has taken, but an end for a sender that goes on.
constexpr std::size_t max_bytes_after_cutoff = 32 << 20;

std::string refusal_line(const std::string& reason, bool retry) {
  std::string line;
  append_reply(line, {.kind = Reply::Kind::refused, .error = reason, .retry = retry});
  return line;
}

struct EventsPort {
  Ingest& ingest;
  const Tokens& tokens;
  PortCounts& counts;
  std::map<std::string, std::weak_ptr<class EventsSession>> producers;
  ThrottledDiagnostics diagnostics;
};

/// One connection. It reads in one coroutine and writes in another, so that a client which is slow
/// to take its replies does not hold up the reading until there are many.
class EventsSession : public std::enable_shared_from_this<EventsSession> {
 public:
  EventsSession(std::shared_ptr<EventsPort> port, std::unique_ptr<Connection> connection)
      : port_(std::move(port)),
        ingest_(port_->ingest),
        connection_(std::move(connection)),
        changed_(connection_->executor()),
        stream_(ingest_.open_stream(Origin::Kind::unnamed, connection_->peer())) {}

  static Task<> run(std::shared_ptr<EventsSession> self) {
    co_await self->converse();
    self->leave();
    co_await self->say_last_words();
    co_await self->connection_->finish();
  }

 private:
  Task<> converse() {
    // Someone without a token gets no time to sit on a connection.
    port_->tokens.empty() ? connection_->allow_idling() : connection_->expect_input_soon();
    std::optional<Line> line;
    while (!(line = next_line())) {
      if (!co_await receive()) co_return;
    }
    const Opening opening = decode_opening(*line);
    if (!admit(opening)) co_return;
    if (opening.kind == Opening::Kind::plain) {
      take(*line);
    } else if (!co_await resume(opening.hello)) {
      co_return;
    }

    do {
      while (!take_lines()) {
        connection_->expect_no_input();
        while (writing_) co_await changed_.wait();
        if (broken_ || displaced()) co_return;
      }
      connection_->allow_idling();
    } while (co_await receive());
  }

  /// False when there will be no more lines.
  Task<bool> receive() {
    if (complete_ || bytes_after_cutoff_ > max_bytes_after_cutoff) co_return false;
    const std::span<char> space = lines_.space();
    const auto [error, size] = co_await connection_->read(space);
    if (displaced()) co_return false;
    if (!std::exchange(heard_, true) && starts_tls({space.data(), size})) {
      co_return refuse("this port does not use TLS");
    }
    lines_.commit(size);
    if (connection_->cutoff() != Cutoff::none) bytes_after_cutoff_ += size;
    if (JoinClock* clock = ingest_.join_clock())
      clock->set_behind(this, connection_->has_backlog());
    complete_ = error == asio::error::eof && connection_->cutoff() == Cutoff::none;
    co_return !error || complete_;
  }

  std::optional<Line> next_line() {
    std::optional<Line> line = lines_.next();
    if (!line && complete_ && !acknowledged_mode_) line = lines_.last();
    return line;
  }

  bool admit(const Opening& opening) {
    if (opening.kind == Opening::Kind::refused) return refuse(opening.refusal);
    switch (port_->tokens.check(opening.hello.token, Role::send)) {
      case Tokens::Answer::granted: break;
      case Tokens::Answer::wrong_role: return refuse("the token is not for sending events");
      default:
        return refuse(opening.hello.token.empty()
                          ? R"(a token is needed: begin with {"hello":{"token":"..."}})"
                          : "the token is wrong");
    }
    const std::string error = ingest_.disk_error();
    if (!error.empty()) return refuse("nothing is taken while the log is failing: " + error, true);
    return admitted_ = true;
  }

  /// Answers a hello. The lines of an earlier connection may still be queued, so it waits for them.
  Task<bool> resume(const Hello& hello) {
    acknowledged_mode_ = true;
    stream_.source.upstream_r = hello.upstream_r.value_or(stream_.source.upstream_r);
    if (!hello.producer.empty()) {
      stream_.origin = {Origin::Kind::producer, hello.producer};
      stream_.source.name = hello.producer;
      const auto earlier = std::exchange(port_->producers[hello.producer], weak_from_this()).lock();
      if (earlier) earlier->connection_->cut_off(Cutoff::displaced);
      connection_->expect_no_input();
      ingest_.when_learned(acknowledgement());
      while (unanswered_ > 0) co_await changed_.wait();
      if (displaced()) co_return false;
      stream_.origin.position = ingest_.lines_of(hello.producer);
    }
    submitted_ = learned_ = told_ = stream_.origin.position;
    if (hello.first.value_or(0) > told_ + 1) {
      co_return refuse(fmt::format(
          "lines {} to {} are missing: the daemon has {} from this producer, whose first is {}",
          told_ + 1, *hello.first - 1, told_, *hello.first));
    }
    append_reply(unsent_, {.kind = Reply::Kind::resume, .line = told_});
    start_writing();
    co_return true;
  }

  /// Takes the lines that have come. False when it had to stop for the client to read its errors.
  bool take_lines() {
    while (unsent_.size() < max_unsent_bytes) {
      const std::optional<Line> line = next_line();
      if (!line) break;
      take(*line);
    }
    if (stream_.origin.position > submitted_) submit();
    if (acknowledged_mode_) start_writing();
    return unsent_.size() < max_unsent_bytes;
  }

  void take(const Line& line) {
    ++stream_.origin.position;
    if (Verdict rejection = ingest_.add(line, stream_)) [[unlikely]] {
      if (acknowledged_mode_ || ++errors_ <= max_plain_errors) {
        append_reply(unsent_, {Reply::Kind::rejected, stream_.origin.position,
                               std::move(rejection->message)});
      }
    }
    if (ingest_.full()) submit();
  }

  void submit() {
    submitted_ = stream_.origin.position;
    ingest_.submit(stream_.origin, acknowledged_mode_ ? acknowledgement() : Job{});
  }

  Job acknowledgement() {
    ++unanswered_;
    return [self = shared_from_this(), line = submitted_] {
      --self->unanswered_;
      self->learned_ = line;
      self->changed_.notify();
      if (self->acknowledged_mode_) self->start_writing();
    };
  }

  void start_writing() {
    if (writing_ || broken_ || (unsent_.empty() && told_ == learned_)) return;
    writing_ = true;
    spawn(connection_->executor(), write_replies(shared_from_this()));
  }

  static Task<> write_replies(std::shared_ptr<EventsSession> self) {
    while (!self->broken_ && (!self->unsent_.empty() || self->told_ < self->learned_)) {
      std::string replies = std::exchange(self->unsent_, {});
      if (std::exchange(self->told_, self->learned_) < self->learned_) {
        append_reply(replies, {.kind = Reply::Kind::ack, .line = self->told_});
      }
      self->broken_ = !co_await self->connection_->write(replies);
    }
    self->writing_ = false;
    self->changed_.notify();
  }

  void leave() {
    connection_->expect_no_input();
    if (JoinClock* clock = ingest_.join_clock()) clock->set_behind(this, false);
    if (displaced()) return;
    if (stream_.origin.kind == Origin::Kind::producer) port_->producers.erase(stream_.origin.name);
    if (!complete_ || !admitted_ || !refusal_.empty()) return;
    stream_.origin.ended = true;
    submit();
  }

  Task<> say_last_words() {
    if (admitted_ && refusal_.empty()) ingest_.when_learned(acknowledgement());
    while (unanswered_ > 0 || writing_) co_await changed_.wait();
    if (!acknowledged_mode_ && refusal_.empty()) {
      append_reply(unsent_, {.kind = Reply::Kind::ack, .line = learned_});
    }
    const std::string why = why_it_ends();
    if (!broken_) co_await connection_->write(unsent_, why);
  }

  std::string why_it_ends() {
    if (!refusal_.empty()) return refusal_;
    switch (connection_->cutoff()) {
      case Cutoff::timeout: return refusal_line("the connection was silent for too long", true);
      case Cutoff::shutdown: return refusal_line("the daemon is shutting down", true);
      case Cutoff::displaced:
        return refusal_line("a newer connection has this producer's name", false);
      case Cutoff::none: break;
    }
    if (!lines_.last()) return {};
    const std::uint64_t line = stream_.origin.position + 1;
    port_->diagnostics("line {} of {} has no newline, and was not taken", line,
                       excerpt(stream_.source.name));
    return refusal_line(fmt::format("line {} has no newline, and was not taken", line), true);
  }

  bool refuse(const std::string& reason, bool retry = false) {
    ++port_->counts.refused;
    port_->diagnostics("refused {}: {}", connection_->peer(), reason);
    refusal_ = refusal_line(reason, retry);
    return false;
  }

  [[nodiscard]] bool displaced() const { return connection_->cutoff() == Cutoff::displaced; }

  std::shared_ptr<EventsPort> port_;
  Ingest& ingest_;
  std::unique_ptr<Connection> connection_;
  Wakeup changed_;
  Stream stream_;

  LineBuffer lines_;
  bool heard_ = false;
  bool admitted_ = false;
  bool acknowledged_mode_ = false;
  bool complete_ = false;  ///< The client has ended its stream, and all of it has been read.
  std::size_t bytes_after_cutoff_ = 0;

  // Line numbers:
  std::uint64_t submitted_ = 0;
  std::uint64_t learned_ = 0;
  std::uint64_t told_ = 0;
  std::size_t unanswered_ = 0;  ///< Jobs in the pipeline.

  std::string unsent_;
  std::size_t errors_ = 0;
  std::string refusal_;
  bool writing_ = false;
  bool broken_ = false;
};

std::string turn_sender_away(const std::string& reason) {
  return refusal_line(reason, true);
}

Task<> refuse_sender(std::unique_ptr<Connection> connection, std::string line) {
  co_await connection->write(line);
  co_await connection->finish();
}

}  // namespace

Protocol events_protocol(Ingest& ingest, const Tokens& tokens, PortCounts& counts) {
  const auto port = std::make_shared<EventsPort>(ingest, tokens, counts);
  const auto serve = [port](std::unique_ptr<Connection> connection, std::size_t /*loop*/) {
    const Executor executor = connection->executor();
    spawn(executor,
          EventsSession::run(std::make_shared<EventsSession>(port, std::move(connection))));
  };
  return {serve, turn_sender_away};
}

Protocol refusing_protocol(const std::string& reason, PortCounts& counts) {
  const auto serve = [reason, &counts](std::unique_ptr<Connection> connection,
                                       std::size_t /*loop*/) {
    ++counts.refused;
    const Executor executor = connection->executor();
    spawn(executor, refuse_sender(std::move(connection), refusal_line(reason, false)));
  };
  return {serve, turn_sender_away};
}

}  // namespace clickodds
