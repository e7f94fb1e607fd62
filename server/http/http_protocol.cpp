#include "server/http/http_protocol.hpp"

#include <boost/asio/post.hpp>

#include "server/http/request_reader.hpp"
#include "server/net/connection.hpp"

namespace clickodds {
namespace {

/// One connection, whose requests are answered in turn.
class HttpSession {
 public:
  HttpSession(Connection& connection, const Router& router, MemoryBudget& budget)
      : connection_(connection),
        router_(router),
        answered_(connection.executor()),
        exchange_(budget) {
    exchange_.defer = [this]() -> Job {
      deferred_ = true;
      return [this, executor = connection_.executor()] {
        asio::post(executor, [this] {
          deferred_ = false;
          answered_.notify();
        });
      };
    };
  }

  /// It is one coroutine, since each that it called would cost a request an allocation.
  Task<> run() {
    for (connection_.allow_idling();;) {
      const Next next = advance();
      if (next == Next::invite_body) {
        if (!co_await connection_.write("HTTP/1.1 100 Continue\r\n\r\n")) co_return;
        continue;
      }
      if (next == Next::read) {
        if (reader_.begun() && !std::exchange(timed_, true)) connection_.expect_input_soon();
        const auto [error, size] = co_await connection_.read(reader_.space());
        reader_.commit(size);
        if (!error) continue;
        if (!explain_cutoff()) co_return;
      }

      connection_.expect_no_input();
      while (deferred_) co_await answered_.wait();
      const std::string_view rest = prepare_response();
      if (!co_await connection_.write(head_, rest)) co_return;
      for (const auto& piece : exchange_.response.download) {
        if (!co_await connection_.write(*piece)) co_return;
      }
      const bool last = !keep_alive_;
      start_next_request();  // After the last too, so that its memory is free at once.
      if (last) break;
    }
    co_await connection_.finish();
  }

 private:
  using Clock = std::chrono::steady_clock;
  enum class Next : std::uint8_t { read, invite_body, respond };

  Next advance() {
    Next next = Next::respond;
    exchange_.attempt([&] { next = read_and_handle(); });
    return next;
  }

  Next read_and_handle() {
    RequestReader::Step step = reader_.advance();
    if (step == RequestReader::Step::head) {
      keep_alive_ = reader_.keep_alive() && !reader_.has_body();  // Unless the body is read.
      route_ = &router_.admit(exchange_.request, exchange_.response);
      reader_.limit_body(route_->max_body_bytes);
      exchange_.memory.cover(reader_.bytes_held());
      if (reader_.expects_continue() && reader_.has_body()) return Next::invite_body;
      step = reader_.advance();
    }
    exchange_.memory.cover(reader_.bytes_held());
    if (step == RequestReader::Step::need_bytes) return Next::read;
    keep_alive_ = reader_.keep_alive();
    started_ = Clock::now();
    route_->handle(exchange_);
    return Next::respond;
  }

  /// Whether there is something to say to a client whose input has ended within a request.
  bool explain_cutoff() {
    if (!reader_.begun() || connection_.cutoff() == Connection::Cutoff::none) return false;
    if (connection_.cutoff() == Connection::Cutoff::timeout) {
      exchange_.response.problem(408, "the request did not arrive within --io-timeout");
    } else {
      exchange_.response.problem(503, "the daemon is shutting down");
    }
    return true;
  }

  /// Fills `head_`, with a small body too, and returns what is to follow it.
  std::string_view prepare_response() {
    Response& response = exchange_.response;
    exchange_.attempt([&] { exchange_.memory.cover(response.body.capacity()); });
    if (started_) route_->latencies->add(Clock::now() - *started_);
    if (response.status != 200) router_.metrics().count_error(response.status);
    if (connection_.cutoff() != Connection::Cutoff::none) keep_alive_ = false;
    if (keep_alive_ && reader_.is_http_1_0()) response.headers += "Connection: keep-alive\r\n";

    head_.clear();
    response.append_head(head_, keep_alive_);
    if (std::string_view(exchange_.request.method) == "HEAD") response.clear();
    reader_.start_next_request();  // So that only the response waits for the client.
    if (response.body.size() > Response::small_body_bytes) return response.body;
    head_ += response.body;
    return {};
  }

  void start_next_request() {
    exchange_.response.clear();
    exchange_.memory.release();
    started_.reset();
    keep_alive_ = timed_ = false;
    connection_.allow_idling();
  }

  Connection& connection_;
  const Router& router_;
  Wakeup answered_;
  Exchange exchange_;
  RequestReader reader_{exchange_.request};
  std::string head_;

  // Of the request in hand:
  const Router::Entry* route_ = nullptr;
  std::optional<Clock::time_point> started_;  ///< When it was given to its handler.
  bool timed_ = false;
  bool deferred_ = false;
  bool keep_alive_ = false;
};

Task<> serve_http(std::unique_ptr<Connection> connection, const Router& router,
                  MemoryBudget& budget) {
  HttpSession session(*connection, router, budget);
  co_await session.run();
}

std::string turn_http_client_away(const std::string& reason) {
  Response response;
  response.problem(503, reason);
  std::string bytes;
  response.append_head(bytes, false);
  return bytes + response.body;
}

}  // namespace

Protocol http_protocol(std::span<const Router> routers, MemoryBudget& budget) {
  const auto serve = [routers, &budget](std::unique_ptr<Connection> connection, std::size_t loop) {
    const Executor executor = connection->executor();
    spawn(executor, serve_http(std::move(connection), routers[loop], budget));
  };
  return {serve, turn_http_client_away};
}

}  // namespace clickodds
