#pragma once

#include <chrono>
#include <memory>

#include "server/io/thread.hpp"

namespace clickodds {

/// A thread that runs jobs and socket work, one at a time. Any thread may give it jobs.
class Loop {
 public:
  struct Context;  ///< Asio's, which asio.hpp reveals to the few files that need it.

  explicit Loop(const char* name);
  ~Loop();

  void start();
  /// Waits for the job in hand. The others are never run.
  void stop();

  void post(Job job);
  /// Posts a job and waits for it. The loop must be running, on another thread.
  void call(const Job& job);
  /// Runs the job again and again, with a pause of `interval` before each time.
  void every(std::chrono::milliseconds interval, Job job);

  Context& context() { return *context_; }

 private:
  const char* name_;
  std::unique_ptr<Context> context_;
  std::jthread thread_;
};

}  // namespace clickodds
