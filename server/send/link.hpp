#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "proto/events/line_buffer.hpp"

namespace clickodds {

struct Destination {
  std::string address = "127.0.0.1:7600";
  bool tls = false;
  std::string tls_ca;  ///< Trusted instead of the system's authorities.
};

/// A connection has failed in a way that a new one might not.
class LinkBroken : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One connection to a daemon's events port, for one thread. It takes in the daemon's lines during
/// every call, so that neither side can stall the other by not reading. Each call may throw
/// LinkBroken, and does if the daemon is silent for a minute.
class Link {
 public:
  /// Throws Failure for a bad address or certificate.
  Link(const Destination& to, std::function<void(const Line&)> on_line);
  ~Link();

  void write(std::string_view bytes);
  /// Takes in what has arrived.
  void poll();
  /// Waits for something to arrive.
  void wait();
  /// Ends the stream, and lets the daemon finish with it.
  void close();

 private:
  class Socket;
  std::unique_ptr<Socket> socket_;
};

}  // namespace clickodds
