#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace clickodds {

/// Threads that help one caller through a list of tasks. They are started when they are first
/// needed, and there are fewer of them than processors.
class Crew {
 public:
  using Task = std::function<void(std::size_t)>;

  /// The threads' name, a string literal.
  explicit Crew(const char* name) : name_(name) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// Calls `task` for each number below `count`, and returns when all are done. It throws what one
  /// of them has thrown.
  void run(std::size_t count, const Task& task);

 private:
  void take_tasks(std::unique_lock<std::mutex>& lock);

  const char* name_;
  std::mutex mutex_;
  std::condition_variable wanted_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;
  std::size_t count_ = 0;
  std::size_t begun_ = 0;
  std::size_t done_ = 0;
  std::exception_ptr thrown_;
  bool closed_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace clickodds
