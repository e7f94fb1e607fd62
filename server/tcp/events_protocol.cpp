#include "server/tcp/events_protocol.hpp"

#include "server/net/connection.hpp"
#include "server/tcp/events_session.hpp"

namespace clickodds {
namespace {

/// Moves a session's bytes. It reads in one coroutine and writes in another, so that a client which
/// is slow to take its replies does not hold up the reading until there are many.
class EventsDriver : public std::enable_shared_from_this<EventsDriver> {
 public:
  EventsDriver(std::shared_ptr<EventsPort> port, Ingest& ingest,
               std::unique_ptr<Connection> connection)
      : port_(std::move(port)),
        connection_(std::move(connection)),
        changed_(connection_->executor()),
        session_(*port_, ingest, connection_->peer(), [this] { wake(); }) {}

  static Task<> run(std::shared_ptr<EventsDriver> self) {
    using Next = EventsSession::Next;
    Connection& connection = *self->connection_;
    // Someone without a token gets no time to sit on a connection.
    self->port_->tokens.empty() ? connection.allow_idling() : connection.expect_input_soon();
    for (Next next = self->session_.advance(); next != Next::close;
         next = self->session_.advance()) {
      self->start_writing();
      if (next == Next::wait) {
        connection.expect_no_input();
        co_await self->changed_.wait();
        continue;
      }
      if (next == Next::read) connection.allow_idling();
      const auto [error, size] = co_await connection.read(self->session_.space());
      self->take_input(error, size);
    }
    connection.expect_no_input();
    self->start_writing();
    while (self->writing_) co_await self->changed_.wait();
    co_await connection.finish();
  }

 private:
  using Cutoff = Connection::Cutoff;

  void take_input(const boost::system::error_code& error, std::size_t size) {
    // At shutdown this is enough for all that the kernel has taken, and stops a sender that goes
    // on.
    constexpr std::size_t max_bytes_after_cutoff = 32 << 20;
    using End = EventsSession::End;
    session_.commit(size, session_.heeds_backlog() && connection_->has_backlog());
    if (connection_->cutoff() == Cutoff::none) {
      if (error) session_.end_input(error == asio::error::eof ? End::finished : End::broken);
    } else if (bytes_after_cutoff_ += size; error || bytes_after_cutoff_ > max_bytes_after_cutoff) {
      session_.end_input(connection_->cutoff() == Cutoff::timeout ? End::timeout : End::shutdown);
    }
  }

  void wake() {
    if (session_.displaced()) connection_->cut_off(Cutoff::displaced);
    start_writing();
    changed_.notify();
  }

  void start_writing() {
    if (writing_ || !session_.has_output()) return;
    writing_ = true;
    spawn(connection_->executor(), write_replies(shared_from_this()));
  }

  static Task<> write_replies(std::shared_ptr<EventsDriver> self) {
    while (self->session_.has_output()) {
      const std::string replies = self->session_.take_output();
      if (!self->broken_) self->broken_ = !co_await self->connection_->write(replies);
    }
    self->writing_ = false;
    self->changed_.notify();
  }

  std::shared_ptr<EventsPort> port_;
  std::unique_ptr<Connection> connection_;
  Wakeup changed_;
  EventsSession session_;
  std::size_t bytes_after_cutoff_ = 0;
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

Protocol events_protocol(std::deque<Ingest>& ingests, const Tokens& tokens, PortCounts& counts) {
  const auto port = std::make_shared<EventsPort>(tokens, counts);
  const auto serve = [port, &ingests](std::unique_ptr<Connection> connection, std::size_t loop) {
    const Executor executor = connection->executor();
    spawn(executor, EventsDriver::run(std::make_shared<EventsDriver>(port, ingests[loop],
                                                                     std::move(connection))));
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
