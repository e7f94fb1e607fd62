#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "server/net/loop.hpp"

namespace clickodds {

class Connection;

/// What both ports have in common.
struct PortOptions {
  std::string tls_certificate;  ///< Empty for no TLS.
  std::string tls_key;
  std::size_t max_connections = 4096;
  double idle_timeout = 3600;  ///< Seconds between lines or requests.
  double io_timeout = 30;      ///< Seconds for a request to arrive, or for a reply to make headway.
};

struct PortCounts {
  std::atomic<std::uint64_t> open = 0;
  std::atomic<std::uint64_t> accepted = 0;
  std::atomic<std::uint64_t> refused = 0;
  std::atomic<std::uint64_t> timed_out = 0;
};

/// What is spoken on a port.
struct Protocol {
  /// Called on the connection's loop, with that loop's index, once TLS is set up.
  std::function<void(std::unique_ptr<Connection>, std::size_t loop)> serve;
  /// The bytes that turn a client away for the given reason.
  std::function<std::string(const std::string&)> turn_away;
};

/// Throws UsageError unless `address` is a HOST:PORT that can be listened on.
bool is_loopback(const std::string& address);

/// Throws Failure unless the addresses can all be listened on now.
void check_free(std::initializer_list<std::string> addresses);

/// Throws Failure for a certificate or key that cannot be used.
void check_tls(const PortOptions& options);

/// A listening socket. It deals its connections out to the loops, and times them out.
class Port {
 public:
  /// The loops and the counts must outlive it. Throws Failure.
  Port(const std::string& address, const PortOptions& options, std::span<Loop* const> loops,
       PortCounts& counts, Protocol protocol);

  /// With the port that was picked, if 0 was asked for.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// Stops listening, and ends each connection's input. For any thread.
  void close();

 private:
  class Listener;
  std::shared_ptr<Listener> listener_;
  std::string address_;
};

}  // namespace clickodds
