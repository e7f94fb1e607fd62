#include "server/net/connection.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace clickodds {
namespace {

/// The first tick may come at once, so it does not count.
std::uint64_t ticks_in(double seconds) {
  const double ticks = std::chrono::duration<double>(seconds) / Connection::tick_interval;
  return seconds == 0 ? 0 : static_cast<std::uint64_t>(std::ceil(ticks)) + 1;
}

bool runs_out(std::uint64_t& ticks) {
  if (ticks == 0) return false;
  return --ticks == 0;
}

}  // namespace

std::string address_text(const asio::ip::tcp::endpoint& endpoint) {
  const std::string host = endpoint.address().to_string();
  return endpoint.address().is_v6() ? fmt::format("[{}]:{}", host, endpoint.port())
                                    : fmt::format("{}:{}", host, endpoint.port());
}

Connection::Connection(Socket socket, const PortOptions& options, PortCounts& counts)
    : socket_(std::move(socket)),
      counts_(counts),
      io_ticks_(ticks_in(options.io_timeout)),
      idle_ticks_(ticks_in(options.idle_timeout)) {
  boost::system::error_code gone;  // Then the first read fails too.
  peer_ = address_text(socket_.remote_endpoint(gone));
  std::ignore = socket_.set_option(asio::ip::tcp::no_delay(true), gone);
  std::ignore = socket_.set_option(asio::socket_base::keep_alive(true), gone);
  ++counts_.open;
}

Connection::~Connection() {
  --counts_.open;
}

Task<boost::system::error_code> Connection::start_tls(asio::ssl::context& context) {
  tls_.emplace(socket_, context);
  expect_input_soon();
  const auto [error] = co_await tls_->async_handshake(asio::ssl::stream_base::server, awaited);
  co_return error;
}

bool Connection::has_backlog() const {
  boost::system::error_code gone;
  return socket_.available(gone) > 0;
}

Task<bool> Connection::write(std::string_view head, std::string_view rest) {
  bool failed = false;
  for (std::array buffers = {asio::buffer(head), asio::buffer(rest)};
       !failed && asio::buffer_size(buffers) > 0;) {
    write_ticks_ = io_ticks_;
    Task<Read> some = tls_ ? tls_->async_write_some(buffers, awaited)
                           : socket_.async_write_some(buffers, awaited);
    const auto [error, size] = co_await std::move(some);
    failed = error.failed();
    buffers[1] += size - std::min(size, buffers[0].size());
    buffers[0] += size;
  }
  write_ticks_ = 0;
  co_return !failed;
}

Task<> Connection::finish() {
  constexpr double linger_seconds = 1;
  finishing_ = true;
  read_ticks_ = write_ticks_ = ticks_in(linger_seconds);
  if (tls_) co_await tls_->async_shutdown(awaited);
  boost::system::error_code gone;
  std::ignore = socket_.shutdown(Socket::shutdown_send, gone);
  for (std::string scrap(4096, '\0'); !gone;) {
    gone = std::get<0>(co_await socket_.async_read_some(asio::buffer(scrap), awaited));
  }
}

void Connection::cut_off(Cutoff reason) {
  if (cutoff_ == Cutoff::none || reason == Cutoff::displaced) cutoff_ = reason;
  boost::system::error_code gone;
  std::ignore = socket_.shutdown(Socket::shutdown_receive, gone);
}

void Connection::tick() {
  const bool stuck = runs_out(write_ticks_);
  if (!runs_out(read_ticks_) && !stuck) return;
  if (!finishing_) ++counts_.timed_out;
  cut_off(Cutoff::timeout);
  boost::system::error_code gone;
  if (stuck) std::ignore = socket_.close(gone);
}

}  // namespace clickodds
