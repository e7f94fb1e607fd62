#pragma once

#include <csignal>
#include <cstdlib>
#include <functional>
#include <thread>

namespace clickodds {

using Job = std::function<void()>;

/// SIGINT and SIGTERM.
sigset_t stop_signals();

/// Makes those signals end the process at once, until they are blocked. The first process of a
/// container needs this, because the kernel drops the signals for which it has no handler.
template <int status>
void exit_on_stop_signals() {
  for (const int stop : {SIGINT, SIGTERM}) std::signal(stop, [](int) { std::_Exit(status); });
}

/// For a process that has saved all that it can: ends it with this status in ten seconds, unless it
/// has ended by then. Destroying a client of librdkafka can wait for ever for a broker that has
/// gone.
void exit_soon(int status);

/// Starts a thread that leaves those to the main one. An exception that escapes `body` ends the
/// process: what was acknowledged is on the disk, and what is in memory can no longer be trusted.
std::jthread start_thread(const char* name, Job body);

/// `count`, or for 0 half of the processors, and at most 8.
std::size_t threads_or_default(std::size_t count);

/// Hands a job to another thread through `post`, and waits for it. It throws what the job throws.
void post_and_wait(const Job& job, const std::function<void(Job)>& post);

/// The time of day, in seconds.
double unix_time();

}  // namespace clickodds
