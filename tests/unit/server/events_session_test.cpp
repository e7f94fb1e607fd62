#include "server/tcp/events_session.hpp"

#include <doctest/doctest.h>

#include <semaphore>

#include "tests/unit/server/running_engine.hpp"

namespace clickodds {
namespace {

struct PortOfSessions : RunningEngine {
  Tokens tokens{""};
  EventsPort port{tokens, telemetry.events_port};
};

/// Plays the part of a session's driver.
class SessionClient {
 public:
  using Next = EventsSession::Next;
  using End = EventsSession::End;

  explicit SessionClient(PortOfSessions& owner)
      : loop_(owner.engine.ingests().front().loop()),
        session_(owner.port, owner.engine.ingests().front(), "peer", [this] { woken_.release(); }) {
  }

  /// Gives it bytes, so many at a time, for as long as it wants any.
  void send(std::string_view bytes, std::size_t size = 1000) {
    while (!bytes.empty() && settle() != Next::close) {
      loop_.call([&] {
        const std::span<char> space = session_.space();
        const std::size_t count = bytes.copy(space.data(), std::min(size, space.size()));
        session_.commit(count, false);
        bytes.remove_prefix(count);
      });
    }
    settle();
  }

  /// Returns all that the session has said.
  std::string end(End why = End::finished) {
    loop_.call([&] { session_.end_input(why); });
    REQUIRE(settle() == Next::close);
    return replies_;
  }

 private:
  Next settle() {
    for (Next next{};; woken_.acquire()) {
      loop_.call([&] {
        next = session_.advance();
        if (session_.has_output()) replies_ += session_.take_output();
      });
      if (next != Next::wait) return next;
    }
  }

  Loop& loop_;
  std::counting_semaphore<> woken_{0};
  EventsSession session_;
  std::string replies_;
};

std::string session_replies(PortOfSessions& owner, std::string_view bytes, std::size_t size = 1000,
                            EventsSession::End why = EventsSession::End::finished) {
  SessionClient client(owner);
  client.send(bytes, size);
  return client.end(why);
}

TEST_CASE("a plain session says the same wherever its bytes are split") {
  PortOfSessions owner;
  const std::string_view bytes = "1 |a b\r\n\n7 |a b\n0 |a c";
  const std::string whole = session_replies(owner, bytes);
  CHECK(whole.starts_with(R"({"error":"label)"));
  CHECK(whole.ends_with("\"line\":3}\n{\"ack\":4}\n"));
  for (std::size_t size = 1; size < bytes.size(); ++size)
    CHECK(session_replies(owner, bytes, size) == whole);
  CHECK(owner.counts().learned == 2 * bytes.size());
}

TEST_CASE("a producer's session resumes after its last whole line, wherever the bytes are split") {
  PortOfSessions owner;
  const std::string_view bytes = "{\"hello\":{\"producer\":\"p\"}}\n1 |a b\n0 |a c\n0 |a cut";
  for (std::size_t size = 1, lines = 0; size <= bytes.size(); ++size, lines += 2) {
    const std::string replies = session_replies(owner, bytes, size);
    CHECK(replies.starts_with(fmt::format("{{\"resume\":{}}}\n", lines)));
    CHECK(
        replies.ends_with(fmt::format("{{\"ack\":{}}}\n{{\"error\":\"line {} has no newline, and "
                                      "was not taken\",\"retry\":true}}\n",
                                      lines + 2, lines + 3)));
  }
  CHECK(owner.counts().received == 2 * bytes.size());
  CHECK(owner.port.producers.empty());
}

TEST_CASE("a producer's newer session displaces the older, whose later lines are not taken") {
  PortOfSessions owner;
  const std::string hello = "{\"hello\":{\"producer\":\"p\"}}\n";
  SessionClient older(owner);
  older.send(hello + "1 |a b\n");
  CHECK(session_replies(owner, hello + "0 |a c\n") == "{\"resume\":1}\n{\"ack\":2}\n");
  older.send("1 |a late\n");
  CHECK(older.end().ends_with(
      "{\"ack\":1}\n{\"error\":\"a newer connection has this producer's name\"}\n"));
  CHECK(owner.counts().received == 2);
}

TEST_CASE("a session that is cut off acknowledges its whole lines, and says why it ends") {
  PortOfSessions owner;
  CHECK(session_replies(owner, "1 |a b\n0 |a", 1000, EventsSession::End::shutdown) ==
        "{\"ack\":1}\n{\"error\":\"the daemon is shutting down\",\"retry\":true}\n");
  CHECK(owner.counts().received == 1);
}

TEST_CASE("a session refuses other protocols and a gap in a producer's lines, and takes nothing") {
  PortOfSessions owner;
  for (const auto& [opening, reason] :
       {std::pair("\x16\x03\x01", "does not use TLS"),
        std::pair("POST / HTTP/1.1", "not the HTTP port"),
        std::pair(R"({"hello":{"producer":"p","first":5}})", "lines 1 to 4 are missing")}) {
    CHECK(session_replies(owner, std::string(opening) + "\n1 |a b\n").find(reason) !=
          std::string::npos);
  }
  CHECK(owner.telemetry.events_port.refused == 3);
  CHECK(owner.counts().received == 0);
  CHECK(owner.port.producers.empty());
}

}  // namespace
}  // namespace clickodds
