#include "server/io/thread.hpp"

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <future>

#include "server/io/diagnostics.hpp"

namespace clickodds {

sigset_t stop_signals() {
  sigset_t stops;
  sigemptyset(&stops);
  sigaddset(&stops, SIGINT);
  sigaddset(&stops, SIGTERM);
  return stops;
}

void exit_soon(int status) {
  constexpr unsigned seconds = 10;
  static volatile std::sig_atomic_t chosen;
  chosen = status;
  std::signal(SIGALRM, [](int) { std::_Exit(chosen); });
  ::alarm(seconds);
}

std::jthread start_thread(const char* name, Job body) {
  const sigset_t stops = stop_signals();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &stops, &before);  // The new thread inherits this.
  std::jthread thread([name, body = std::move(body)] {
    pthread_setname_np(pthread_self(), name);
    try {
      body();
    } catch (const std::exception& error) {
      announce(Severity::error, "the {} thread cannot go on: {}", name, error.what());
      std::_Exit(EXIT_FAILURE);
    }
  });
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread;
}

std::size_t threads_or_default(std::size_t count) {
  return count != 0 ? count : std::clamp(std::thread::hardware_concurrency() / 2, 1U, 8U);
}

void post_and_wait(const Job& job, const std::function<void(Job)>& post) {
  const auto task = std::make_shared<std::packaged_task<void()>>(job);
  std::future<void> done = task->get_future();
  post([task] { (*task)(); });
  done.get();
}

double unix_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

}  // namespace clickodds
