#include "server/engine/pipeline.hpp"

#include <algorithm>

#include "core/base/failure.hpp"
#include "server/io/diagnostics.hpp"

namespace clickodds {
namespace {

// With a journal, enough for the learner to stay busy during a sync. Without, it should fit the
// cache.
constexpr std::size_t queue_bytes_with_journal = 20 << 20;
constexpr std::size_t queue_bytes_without_journal = 2 << 20;
// While the learner is far behind, the journal takes this part of a full queue at a time. So do
// several models.
constexpr std::size_t turns_in_queue = 8;
constexpr std::size_t max_spare_batches = 256;
// Waking the learner costs as much as learning a dozen events. So batches that nobody waits for
// gather for this long.
constexpr std::chrono::milliseconds nap{2};
// A version costs what has changed since the last one. So they are spaced to take a small part of
// the learner's time, within these bounds. A sender that waits gets one as soon as the queue is
// dry.
constexpr int spacing_over_cost = 30;
constexpr std::chrono::nanoseconds least_spacing = std::chrono::milliseconds(20);
constexpr std::chrono::nanoseconds most_spacing = std::chrono::milliseconds(500);

std::size_t queued_size(const Batch& batch) {
  constexpr std::size_t overhead = 4096;
  return overhead + batch.bytes();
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

void Pipeline::submit(Batch& batch, Job done, bool urgent) {
  std::unique_lock lock(mutex_);
  // Waiting for half to be free saves a wake-up for each batch.
  if (queued_bytes_ >= queue_limit_) {
    progress_.wait(lock, [&] { return queued_bytes_ <= queue_limit_ / 2 || abandoned_; });
  }
  if (abandoned_) return batch.clear();
  queued_bytes_ += queued_.emplace_back(Clock::now(), queued_size(batch)).bytes;
  if (store_ != nullptr) unjournaled_bytes_ += queued_.back().bytes;
  note_queue();
  if (spare_.empty()) spare_.push_back(std::make_unique<Batch>());
  std::swap(*spare_.back(), batch);
  urgent = urgent && done;
  enqueue({std::move(spare_.back()), std::move(done), urgent},
          store_ != nullptr ? to_journal_ : to_learn_);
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
  const bool urgent = step.urgent || queued_bytes_ >= queue_limit_ / 2;
  queue.push_back(std::move(step));
  if (&queue == &to_learn_) {
    if (urgent || !napping_) learner_wanted_.notify_one();
  } else if (journal_is_due()) {
    journal_wanted_.notify_one();
  }
}

/// A sync costs much however little it writes, and gains nothing while the learner is far behind.
bool Pipeline::journal_is_due() const {
  const std::size_t turn = queue_limit_ / turns_in_queue;
  return !to_journal_.empty() &&
         (unjournaled_bytes_ >= turn || queued_bytes_ - unjournaled_bytes_ < 2 * turn);
}

void Pipeline::note_queue() {
  oldest_queued_ = queued_.empty() ? Clock::time_point::max() : queued_.front().since;
}

void Pipeline::drain() {
  const auto drained = std::make_shared<bool>(false);
  after_learning([this, drained] {
    const std::scoped_lock lock(mutex_);
    *drained = true;
    progress_.notify_all();
  });
  std::unique_lock lock(mutex_);
  std::string error;
  progress_.wait(lock, [&] { return *drained || !(error = *disk_error_.hold()).empty(); });
  if (!*drained) throw Failure("the journal is failing: {}", error);
}

void Pipeline::stop_retrying() {
  const std::scoped_lock lock(mutex_);
  retrying_ = false;
  journal_wanted_.notify_one();
}

Pipeline::Status Pipeline::status() const {
  const Clock::time_point now = Clock::now();
  const std::chrono::duration<double> lag = now - std::min(oldest_queued_.load(), now);
  return {queued_bytes_, lag.count(), disk_failures_, *disk_error_.hold()};
}

void Pipeline::run_journal() {
  std::unique_lock lock(mutex_);
  for (std::deque<Step> steps; !abandoned_; steps.clear()) {
    journal_wanted_.wait(lock, [&] { return closed_ || journal_is_due(); });
    if (closed_) return;
    steps.swap(to_journal_);
    unjournaled_bytes_ = 0;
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
      if (!reported.empty()) announce(Severity::info, "the journal works again");
      if (!reported.empty()) disk_error_.publish([](std::string& error) { error.clear(); });
      return true;
    } catch (const Failure& failure) {
      if (std::exchange(reported, failure.what()) != failure.what()) {
        announce(Severity::error, "no event is acknowledged until the journal works: {}", reported);
      }
      std::unique_lock lock(mutex_);
      ++disk_failures_;
      disk_error_.publish([&](std::string& error) { error = reported; });
      progress_.notify_all();
      if (!retrying_ || closed_) return false;
      journal_wanted_.wait_for(lock, std::chrono::seconds(1),
                               [&] { return !retrying_ || closed_; });
    }
  }
}

void Pipeline::run_learner() {
  std::unique_lock lock(mutex_);
  while (!closed_) {
    const auto spacing = has_urgent_job_ ? least_spacing
                                         : std::clamp(spacing_over_cost * publishing_took_,
                                                      least_spacing, most_spacing);
    const bool owes_version = !live_.resting() || !unpublished_jobs_.empty();
    if (owes_version &&
        (live_.resting() || live_.awaited() || (has_urgent_job_ && to_learn_.empty()) ||
         Clock::now() >= published_ + spacing)) {
      lock.unlock();
      publish();
      lock.lock();
    } else if (!to_learn_.empty()) {
      learn_a_turn(lock);
    } else if (owes_version) {
      napping_ = true;
      learner_wanted_.wait_for(lock, nap);
      napping_ = false;
    } else {
      learner_wanted_.wait(lock);
    }
  }
}

/// A turn is one batch, or several where models would push each other out of the cache. It ends at
/// a step that somebody waits for, so that this can be published soon.
void Pipeline::learn_a_turn(std::unique_lock<std::mutex>& lock) {
  std::vector<std::unique_ptr<Batch>> taken;
  std::vector<const Batch*> batches;
  const std::size_t enough = live_.state().named.empty() ? 1 : queue_limit_ / turns_in_queue;
  for (std::size_t bytes = 0; !to_learn_.empty() && bytes < enough;) {
    Step step = std::move(to_learn_.front());
    to_learn_.pop_front();
    if (step.done) unpublished_jobs_.push_back(std::move(step.done));
    if (step.batch) {
      bytes += queued_[batches.size()].bytes;
      batches.push_back(taken.emplace_back(std::move(step.batch)).get());
    }
    if (!step.urgent) continue;
    has_urgent_job_ = true;
    break;
  }
  if (batches.empty()) return;

  lock.unlock();
  if (live_.resting()) {
    const Clock::time_point start = Clock::now();
    live_.resume();
    publishing_took_ += Clock::now() - start;
  }
  live_.learn(batches);
  for (const auto& batch : taken) batch->clear();
  lock.lock();
  for (auto& batch : taken) {
    queued_bytes_ -= queued_.front().bytes;
    queued_.pop_front();
    if (spare_.size() < max_spare_batches) spare_.push_back(std::move(batch));
  }
  note_queue();
  if (queued_bytes_ <= queue_limit_ / 2) progress_.notify_all();
  if (journal_is_due()) journal_wanted_.notify_one();
}

void Pipeline::publish() {
  if (!live_.resting()) {
    const Clock::time_point start = Clock::now();
    live_.rest();
    published_ = Clock::now();
    publishing_took_ = published_ - start;
  }
  has_urgent_job_ = false;
  for (const Job& job : std::exchange(unpublished_jobs_, {})) job();
}

}  // namespace clickodds
