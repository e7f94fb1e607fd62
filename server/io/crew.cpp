#include "server/io/crew.hpp"

#include <utility>

#include "server/io/thread.hpp"

namespace clickodds {

Crew::~Crew() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  wanted_.notify_all();
}

void Crew::run(std::size_t count, const Task& task) {
  static const std::size_t processors = std::thread::hardware_concurrency();
  while (threads_.size() + 1 < std::min(count, processors)) {
    threads_.push_back(start_thread(name_, [this] {
      for (std::unique_lock lock(mutex_); !closed_;) {
        take_tasks(lock);
        wanted_.wait(lock, [this] { return closed_ || begun_ < count_; });
      }
    }));
  }
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  begun_ = done_ = 0;
  wanted_.notify_all();
  take_tasks(lock);
  finished_.wait(lock, [this] { return done_ == count_; });
  if (thrown_) std::rethrow_exception(std::exchange(thrown_, nullptr));
}

void Crew::take_tasks(std::unique_lock<std::mutex>& lock) {
  while (begun_ < count_) {
    const std::size_t number = begun_++;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      (*task_)(number);
    } catch (const std::exception&) {
      thrown = std::current_exception();
    }
    lock.lock();
    if (thrown) thrown_ = thrown;
    if (++done_ == count_) finished_.notify_one();
  }
}

}  // namespace clickodds
