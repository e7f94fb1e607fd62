#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/rejection.hpp"
#include "proto/events/line_buffer.hpp"

// The lines of the TCP protocol that are not events. docs/protocol.md describes it.

namespace clickodds {

struct Hello {
  static constexpr std::uint64_t version = 1;
  static constexpr std::size_t max_name_bytes = 256;

  std::string producer;
  std::string token;
  std::optional<double> upstream_r;
  std::optional<std::uint64_t> first;  ///< The oldest line that the producer can still send.
};

/// What a connection's first line makes of it.
struct Opening {
  enum class Kind : std::uint8_t {
    plain,         ///< The line is its first event.
    acknowledged,  ///< The line is a hello.
    refused,       ///< The line is a wrong hello, or belongs to another protocol.
  };

  Kind kind = Kind::plain;
  Hello hello;
  std::string refusal;
};

Opening decode_opening(const Line& line);

/// Whether a connection's first bytes begin a TLS handshake.
inline bool starts_tls(std::string_view bytes) {
  return bytes.starts_with("\x16\x03");
}

/// A line from the daemon.
struct Reply {
  enum class Kind : std::uint8_t {
    resume,
    ack,
    rejected,  ///< An error about one line.
    refused,   ///< An error about the connection, which then closes.
    unknown,   ///< From a later release, and to be ignored.
  };

  Kind kind = Kind::unknown;
  std::uint64_t line = 0;
  std::string error;
  /// With `resume`: those of the daemon's models, with commas between and the label's first. It is
  /// empty if they have only clicks.
  std::string outcomes;
  bool retry = false;  ///< With `refused`: the same hello may be accepted later.
};

// Each appends one line, with its newline.
void append_hello(std::string& out, const Hello& hello);
void append_reply(std::string& out, const Reply& reply);

/// Empty when the line is not a JSON object.
std::optional<Reply> decode_reply(Padded line);

}  // namespace clickodds
