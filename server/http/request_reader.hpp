#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "server/http/exchange.hpp"

namespace clickodds {

/// Reads one connection's requests from its bytes, with Beast's parser. It does no I/O.
class RequestReader {
 public:
  static constexpr std::size_t max_head_bytes = 64 << 10;

  enum class Step : std::uint8_t {
    need_bytes,
    head,  ///< All but the body has been read. Call `limit_body` before going on.
    whole,
  };

  explicit RequestReader(Request& request);
  ~RequestReader();

  /// Where to put the next bytes.
  std::span<char> space();
  void commit(std::size_t bytes) { end_ += bytes; }

  /// Throws HttpError, after which the connection is of no more use.
  Step advance();
  void limit_body(std::size_t bytes);

  // Of the request in hand:
  /// With the room for all of a body whose length is known.
  [[nodiscard]] std::size_t bytes_held() const;
  [[nodiscard]] bool begun() const;
  [[nodiscard]] bool has_body() const;
  [[nodiscard]] bool expects_continue() const;
  [[nodiscard]] bool keep_alive() const;
  [[nodiscard]] bool is_http_1_0() const;

  void start_next_request();

 private:
  // An idle connection keeps this much of each part of a request, and of the buffer.
  static constexpr std::size_t small_bytes = 4 << 10;
  static constexpr std::size_t reading_bytes = 32 << 10;

  class Parser;
  struct Current;

  Request& request_;
  std::unique_ptr<Current> current_;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace clickodds
