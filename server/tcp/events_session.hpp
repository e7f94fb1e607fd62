#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "proto/ingest/messages.hpp"
#include "server/engine/ingest.hpp"
#include "server/net/tokens.hpp"

namespace clickodds {

/// A session's hold on its producer's name, which a newer session takes from it.
struct ProducerClaim {
  std::mutex mutex;  ///< Held while its session takes lines.
  std::atomic<bool> displaced = false;
  Loop* loop = nullptr;
  Job wake;  ///< Only for that loop. Empty once the session has let go.
};

/// What the sessions of one port share, whichever thread each is on.
struct EventsPort {
  const Tokens& tokens;
  PortCounts& counts;
  std::mutex mutex;
  std::map<std::string, std::shared_ptr<ProducerClaim>> producers;
  ThrottledDiagnostics diagnostics;
};

/// The reply that ends a connection.
std::string refusal_line(const std::string& reason, bool retry);

/// One connection to the events port, as docs/protocol.md describes it. It does no I/O: it is given
/// bytes, and says what to send and what to do next. It is for the thread of its `Ingest`,
/// and must live until `advance` says `close`, or that thread has stopped.
class EventsSession {
 public:
  enum class Next : std::uint8_t {
    read_opening,  ///< The first line is not whole yet.
    read,
    wait,   ///< Until it calls `wake`, or its output has been taken.
    close,  ///< After sending the last output.
  };

  /// Why no more bytes will come.
  enum class End : std::uint8_t { finished, broken, timeout, shutdown };

  /// It calls `wake` when it has new output, can go on, or has been `displaced`.
  EventsSession(EventsPort& port, Ingest& ingest, const std::string& peer, Job wake);

  /// Where to put the next bytes.
  std::span<char> space() { return space_ = lines_.space(); }
  /// Whether `commit` needs to know of a backlog.
  [[nodiscard]] bool heeds_backlog() const { return acknowledged_mode_ || ingest_.joins(); }
  /// `backlog` says that more are waiting already.
  void commit(std::size_t bytes, bool backlog);
  void end_input(End why) { end_ = why; }

  /// Does all that can be done with the bytes so far.
  Next advance();

  [[nodiscard]] bool has_output() const;
  std::string take_output();

  /// A newer connection has its producer's name, so it wants no more bytes.
  [[nodiscard]] bool displaced() const { return claim_->displaced; }

 private:
  enum class Phase : std::uint8_t { opening, resuming, streaming, leaving, closed };

  std::optional<Line> next_line();
  void open();
  [[nodiscard]] bool admit(const Opening& opening);
  void greet(const Hello& hello);
  void claim_name(const std::string& producer);
  void resume(const Hello& hello);
  void take_lines();
  void take(const Line& line);
  void submit();
  void leave();
  void withdraw();
  void append_ack();
  void close();
  void refuse(const std::string& reason, bool retry = false);
  std::string why_it_ends();

  EventsPort& port_;
  Ingest& ingest_;
  std::string peer_;
  Job wake_;
  Stream stream_;
  Phase phase_ = Phase::opening;
  bool acknowledged_mode_ = false;
  std::shared_ptr<ProducerClaim> claim_ = std::make_shared<ProducerClaim>();

  LineBuffer lines_;
  std::span<char> space_;
  bool heard_ = false;
  bool backlog_ = false;
  std::optional<End> end_;

  // Line numbers:
  std::uint64_t submitted_ = 0;
  std::uint64_t learned_ = 0;
  std::uint64_t told_ = 0;

  std::string unsent_;
  std::size_t errors_ = 0;
};

}  // namespace clickodds
