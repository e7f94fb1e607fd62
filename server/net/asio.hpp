#pragma once

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "server/net/loop.hpp"

// Asio with a concrete executor, which spares every operation a type-erased one.
//
// g++ 12 destroys an aggregate temporary in a `co_await` expression twice: name such a value first.

namespace clickodds {

namespace asio = boost::asio;

struct Loop::Context : asio::io_context {
  Context() : io_context(1) {}
};

using Executor = asio::io_context::executor_type;
using Timer = asio::steady_timer::rebind_executor<Executor>::other;
template <class T = void>
using Task = asio::awaitable<T, Executor>;

/// Makes an operation awaitable, with its error as part of the result.
inline constexpr auto awaited = asio::as_tuple(asio::use_awaitable_t<Executor>{});

inline void spawn(const Executor& executor, Task<> task) {
  asio::co_spawn(executor, std::move(task), [](const std::exception_ptr& error) {
    if (error) std::rethrow_exception(error);
  });
}

/// A condition variable for the coroutines of one loop. Wait in a loop that tests the condition.
class Wakeup {
 public:
  explicit Wakeup(const Executor& executor) : timer_(executor, Timer::time_point::max()) {}

  auto wait() { return timer_.async_wait(awaited); }
  void notify() { timer_.cancel(); }

 private:
  Timer timer_;
};

}  // namespace clickodds
