#include <doctest/doctest.h>

#include <thread>

#include "core/base/published.hpp"
#include "server/engine/join_clock.hpp"
#include "server/http/request_reader.hpp"

namespace clickodds {
namespace {

TEST_CASE("readers see whole values, and the writer may change what it has taken back") {
  std::array<std::array<std::uint64_t, 2>, 2> pairs{};
  Published<const std::array<std::uint64_t, 2>*> published;
  published.publish([&](auto& next) { next = pairs.data(); });
  std::atomic<int> reading = 3;
  std::atomic<int> torn = 0;
  std::vector<std::jthread> readers;
  for (int i = reading; i > 0; --i) {
    readers.emplace_back([&] {
      for (int turn = 0; turn < 300; ++turn) {
        const auto held = published.hold();
        const std::uint64_t first = (*held)->front();
        std::this_thread::yield();
        torn += first == (*held)->back() ? 0 : 1;
      }
      --reading;
    });
  }
  for (std::uint64_t turn = 1; reading > 0; ++turn) {
    pairs[turn % 2] = {turn, turn};
    published.publish([&](auto& next) { next = &pairs[turn % 2]; });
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
