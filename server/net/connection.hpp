#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/intrusive/list.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "server/net/asio.hpp"
#include "server/net/port.hpp"

namespace clickodds {

using Socket = asio::ip::tcp::socket::rebind_executor<Executor>::other;

/// A client's connection, plain or TLS, for the thread of one loop. One read and one write may be
/// under way at a time.
///
/// Time limits are counted down by `tick`. That costs a request nothing, where a timer would cost
/// a quarter of the throughput, and time for which the loop was held up counts against no client.
class Connection : public boost::intrusive::list_base_hook<
                       boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
 public:
  static constexpr std::chrono::milliseconds tick_interval{250};

  /// Why this side ended the input.
  enum class Cutoff : std::uint8_t { none, timeout, shutdown, displaced };
  using Read = std::tuple<boost::system::error_code, std::size_t>;

  Connection(Socket socket, const PortOptions& options, PortCounts& counts);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  [[nodiscard]] const std::string& peer() const { return peer_; }
  [[nodiscard]] Executor executor() { return socket_.get_executor(); }

  Task<boost::system::error_code> start_tls(asio::ssl::context& context);

  /// The error is `eof` when the client has said all that it meant to, or after a cutoff.
  Task<Read> read(std::span<char> into) {
    const asio::mutable_buffer buffer(into.data(), into.size());
    return tls_ ? tls_->async_read_some(buffer, awaited) : socket_.async_read_some(buffer, awaited);
  }
  /// Whether bytes are waiting to be read.
  [[nodiscard]] bool has_backlog() const;

  /// False when the connection has failed, or the client has stopped reading.
  Task<bool> write(std::string_view head, std::string_view rest = {});

  /// Ends the output, and discards input for a moment. Closing with unread input would reset the
  /// connection, and the client might never see why it was refused.
  Task<> finish();

  // Each starts the clock for the input afresh.
  void expect_input_soon() { read_ticks_ = io_ticks_; }
  void allow_idling() { read_ticks_ = idle_ticks_; }
  void expect_no_input() { read_ticks_ = 0; }

  /// Reads then give what has already arrived, and after that `eof`.
  void cut_off(Cutoff reason);
  [[nodiscard]] Cutoff cutoff() const { return cutoff_; }

  void tick();

 private:
  Socket socket_;
  std::optional<asio::ssl::stream<Socket&>> tls_;
  PortCounts& counts_;
  std::string peer_;
  Cutoff cutoff_ = Cutoff::none;
  bool finishing_ = false;
  std::uint64_t io_ticks_;
  std::uint64_t idle_ticks_;
  std::uint64_t read_ticks_ = 0;  ///< 0 while there is no limit.
  std::uint64_t write_ticks_ = 0;
};

/// HOST:PORT, with brackets around an IPv6 host.
std::string address_text(const asio::ip::tcp::endpoint& endpoint);

}  // namespace clickodds
