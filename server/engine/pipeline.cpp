#include "server/engine/pipeline.hpp"

#include "core/base/failure.hpp"
#include "server/io/diagnostics.hpp"

namespace clickodds {
namespace {

// With a journal, enough for the learner to stay busy during a sync. Without, it should fit the
// cache.
constexpr std::size_t queue_bytes_with_journal = 32 << 20;
constexpr std::size_t queue_bytes_without_journal = 2 << 20;
constexpr std::size_t max_spare_batches = 256;
// Waking the learner costs as much as learning a dozen events. So batches that nobody waits for
// gather for this long.
constexpr std::chrono::milliseconds nap{2};

std::size_t queued_size(const Batch& batch) {
  constexpr std::size_t overhead = 4096;
  return overhead + batch.examples.bytes() + batch.names.text.size();
}

}  // namespace

Pipeline::Pipeline(LiveState& live, Store* store)
    : live_(live),
      store_(store),
      queue_limit_(store != nullptr ? queue_bytes_with_journal : queue_bytes_without_journal) {
  learner_thread_ = start_thread("learner", [this] { run_learner(); });
  if (store_ != nullptr) journal_thread_ = start_thread("log", [this] { run_journal(); });
}

Pipeline::~Pipeline() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  journal_wanted_.notify_one();
  learner_wanted_.notify_one();
}

void Pipeline::submit(Batch& batch, Job done) {
  std::unique_lock lock(mutex_);
  // Waiting for half to be free saves a wake-up for each batch.
  if (queued_bytes_ >= queue_limit_) {
    progress_.wait(lock, [&] { return queued_bytes_ <= queue_limit_ / 2 || abandoned_; });
  }
  if (abandoned_) return batch.clear();
  queued_bytes_ += queued_.emplace_back(Clock::now(), queued_size(batch)).bytes;
  if (spare_.empty()) spare_.push_back(std::make_unique<Batch>());
  std::swap(*spare_.back(), batch);
  enqueue({std::move(spare_.back()), std::move(done)}, store_ != nullptr ? to_journal_ : to_learn_);
  spare_.pop_back();
}

void Pipeline::after_learning(Job job) {
  const std::scoped_lock lock(mutex_);
  enqueue({nullptr, std::move(job)}, store_ != nullptr ? to_journal_ : to_learn_);
}

void Pipeline::between_batches(Job job) {
  const std::scoped_lock lock(mutex_);
  enqueue({nullptr, std::move(job)}, to_learn_);
}

void Pipeline::enqueue(Step step, std::deque<Step>& queue) {
  const bool urgent = step.done || queued_bytes_ >= queue_limit_ / 2;
  queue.push_back(std::move(step));
  if (&queue == &to_journal_) return journal_wanted_.notify_one();
  if (urgent || !napping_) learner_wanted_.notify_one();
}

void Pipeline::drain() {
  std::unique_lock lock(mutex_);
  learner_wanted_.notify_one();
  progress_.wait(lock, [&] { return queued_.empty() || !disk_error_.empty(); });
  if (!queued_.empty()) throw Failure("the log is failing: {}", disk_error_);
}

void Pipeline::stop_retrying() {
  const std::scoped_lock lock(mutex_);
  retrying_ = false;
  journal_wanted_.notify_one();
}

Pipeline::Status Pipeline::status() const {
  const std::scoped_lock lock(mutex_);
  const std::chrono::duration<double> lag =
      queued_.empty() ? Clock::duration{} : Clock::now() - queued_.front().since;
  return {queued_bytes_, lag.count(), disk_failures_, disk_error_};
}

void Pipeline::run_journal() {
  std::unique_lock lock(mutex_);
  for (std::deque<Step> steps; !abandoned_; steps.clear()) {
    journal_wanted_.wait(lock, [&] { return closed_ || !to_journal_.empty(); });
    if (closed_) return;
    steps.swap(to_journal_);
    lock.unlock();
    const bool written = write_journal_until_done(steps);
    lock.lock();
    abandoned_ = !written;
    for (Step& step : steps) {
      enqueue(std::move(step), written ? to_learn_ : to_journal_);  // Not to be destroyed here.
    }
  }
  progress_.notify_all();
}

bool Pipeline::write_journal_until_done(const std::deque<Step>& steps) {
  std::vector<const Batch*> batches;
  for (const Step& step : steps) {
    if (step.batch) batches.push_back(step.batch.get());
  }
  if (batches.empty()) return true;
  for (std::string reported;;) {
    try {
      store_->append(batches);
      if (!reported.empty()) announce(Severity::info, "the log works again");
      const std::scoped_lock lock(mutex_);
      disk_error_.clear();
      return true;
    } catch (const Failure& failure) {
      if (std::exchange(reported, failure.what()) != failure.what()) {
        announce(Severity::error, "no event is acknowledged until the log works: {}", reported);
      }
      std::unique_lock lock(mutex_);
      ++disk_failures_;
      disk_error_ = reported;
      progress_.notify_all();
      if (!retrying_ || closed_) return false;
      journal_wanted_.wait_for(lock, std::chrono::seconds(1),
                               [&] { return !retrying_ || closed_; });
    }
  }
}

void Pipeline::run_learner() {
  std::unique_lock lock(mutex_);
  for (bool awaited = true;;) {
    if (!awaited && to_learn_.empty() && !closed_) {
      napping_ = true;
      learner_wanted_.wait_for(lock, nap);
      napping_ = false;
    }
    learner_wanted_.wait(lock, [&] { return closed_ || !to_learn_.empty(); });
    if (closed_) return;
    Step step = std::move(to_learn_.front());
    to_learn_.pop_front();
    awaited = step.done != nullptr;
    lock.unlock();
    if (step.batch) {
      live_.learn(*step.batch);
      step.batch->clear();
    }
    if (step.done) std::exchange(step.done, {})();
    lock.lock();
    if (!step.batch) continue;
    queued_bytes_ -= queued_.front().bytes;
    queued_.pop_front();
    if (spare_.size() < max_spare_batches) spare_.push_back(std::move(step.batch));
    if (queued_bytes_ <= queue_limit_ / 2) progress_.notify_all();
  }
}

}  // namespace clickodds
