#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "proto/ingest/messages.hpp"
#include "server/send/link.hpp"

namespace clickodds {

/// Delivers lines to a daemon exactly once. It keeps each until it is acknowledged, up to a bound
/// at which `add` waits, and after a break goes on from where the daemon says that it got to.
/// Any call may throw std::runtime_error, when the daemon refuses it or stays away.
class Producer {
 public:
  using OnRejected = std::function<void(std::uint64_t line, std::string_view message)>;

  /// Connects. A daemon that is not there at the start is not waited for.
  Producer(Destination to, Hello hello, double retry_seconds, OnRejected on_rejected);

  /// One line, with or without its newline.
  void add(std::string_view line) {
    open_.append(line);
    if (!line.ends_with('\n')) open_ += '\n';
    ++lines_;
    if (open_.size() >= chunk_bytes) deliver(max_kept_bytes);
  }

  /// Sends what has been added, and hears the daemon out, without waiting for acknowledgements.
  void keep_up() { deliver(max_kept_bytes); }

  /// Waits until every line is acknowledged, and closes the connection.
  void finish();

  /// See `Reply::outcomes`.
  [[nodiscard]] const std::string& outcomes() const { return outcomes_; }
  [[nodiscard]] std::uint64_t lines() const { return lines_; }
  [[nodiscard]] std::uint64_t acknowledged() const { return acknowledged_; }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::size_t chunk_bytes = 256 << 10;
  static constexpr std::size_t max_kept_bytes = 64 << 20;

  struct Chunk {
    std::uint64_t after;  ///< The line before its first.
    std::uint64_t last;
    std::string text;
  };

  void deliver(std::size_t bytes_to_keep);
  void connect();
  void write_unsent();
  void forget_acknowledged();
  void take_reply(const Line& line);
  void pause_after(const LinkBroken& cause);

  Destination to_;
  Hello hello_;
  std::chrono::duration<double> retry_for_;
  OnRejected on_rejected_;

  std::optional<Link> link_;
  bool resumed_ = false;
  std::string outcomes_;
  std::optional<Clock::time_point> broken_since_;  ///< Until there is progress again.

  std::deque<Chunk> kept_;
  std::size_t kept_bytes_ = 0;
  std::string open_;  ///< The lines since the last chunk.

  // Line numbers:
  std::uint64_t lines_ = 0;
  std::uint64_t chunked_ = 0;
  std::uint64_t written_ = 0;  ///< On this connection.
  std::uint64_t acknowledged_ = 0;
  std::uint64_t last_rejected_ = 0;
};

}  // namespace clickodds
