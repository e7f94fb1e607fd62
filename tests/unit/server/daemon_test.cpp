#include <doctest/doctest.h>

#include <mutex>
#include <shared_mutex>
#include <thread>

#include "core/scoring/turn_lock.hpp"
#include "server/engine/join_clock.hpp"
#include "server/http/request_reader.hpp"

namespace clickodds {
namespace {

TEST_CASE("readers get their turns from a writer that never unlocks, and see whole changes") {
  TurnLock lock;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::atomic<int> reading = 3;
  std::atomic<int> torn = 0;
  std::vector<std::jthread> readers;
  const std::scoped_lock writing(lock);
  for (int i = reading; i > 0; --i) {
    readers.emplace_back([&] {
      for (int turn = 0; turn < 300; ++turn) {
        const std::shared_lock held(lock);
        torn += a == b ? 0 : 1;
      }
      --reading;
    });
  }
  while (reading > 0) {
    ++a;
    std::this_thread::yield();
    ++b;
    lock.let_readers_in();
  }
  CHECK(torn == 0);
}

TEST_CASE("the join clock stands still for downtime, a hold-up and lag") {
  JoinClock clock(100, 0.25);
  const auto after_ticks = [&](int ticks, double each = 0.1) {
    while (ticks-- > 0) clock.tick(each);
    return doctest::Approx(clock.now());
  };
  CHECK(after_ticks(3) == 100);
  CHECK(after_ticks(10) == 101);
  CHECK(after_ticks(1, 60) == 101.2);
  clock.set_behind(&clock, true);
  CHECK(after_ticks(50) == 101.3);  // A moment's backlog is no lag.
  clock.set_behind(&clock, false);
  CHECK(after_ticks(1) == 101.4);
}

TEST_CASE("HTTP requests read the same wherever their bytes are split") {
  const std::string_view bytes =
      "POST /a?b HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n"
      "2\r\nab\r\n1;x=y\r\nc\r\n0\r\nHost: late\r\n\r\n"
      "PUT /c HTTP/1.1\r\ncontent-length: 2\r\nOrigin: o\r\n\r\nde"
      "GET / HTTP/1.0\r\n\r\n";
  for (std::size_t size = 1; size <= bytes.size(); ++size) {
    Request request;
    RequestReader reader(request);
    std::string seen;
    for (std::string_view rest = bytes;;) {
      const RequestReader::Step step = reader.advance();
      if (step == RequestReader::Step::head) {
        reader.limit_body(3);
      } else if (step == RequestReader::Step::whole) {
        seen += fmt::format("{} {} {} {} {} {};", request.method, request.path(), request.query(),
                            request.host, request.origin, request.body);
        reader.start_next_request();
      } else if (rest.empty()) {
        break;
      } else {
        const std::size_t count = rest.copy(reader.space().data(), size);
        reader.commit(count);
        rest.remove_prefix(count);
      }
    }
    CHECK(seen == "POST /a b h  abc;PUT /c   o de;GET /    ;");
  }
}

}  // namespace
}  // namespace clickodds
