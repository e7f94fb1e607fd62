#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "server/engine/live_state.hpp"
#include "server/io/thread.hpp"
#include "server/storage/store.hpp"

namespace clickodds {

/// Carries batches through the journal and then the learner, each on a thread of its own. The
/// journal takes all that is waiting with one sync. Nothing is learned before it is durable, so no
/// query sees what a crash could take back. It also decides when the learner publishes. Any thread
/// may call it.
class Pipeline {
 public:
  struct Status {
    std::size_t queued_bytes;
    double lag_seconds;  ///< How long the oldest batch has waited.
    std::uint64_t disk_failures;
    std::string disk_error;  ///< Empty unless the journal is failing.
  };

  /// `store` may be null.
  Pipeline(LiveState& live, Store* store);
  ~Pipeline();

  /// Takes the batch and leaves an empty one. It blocks while the queue is full, which is what
  /// slows senders down. `done` runs on the learner's thread, once the batch shows in predictions.
  /// Unless it is `urgent`, it waits for a version that is due anyway.
  void submit(Batch& batch, Job done, bool urgent);
  /// Runs a job while the learner rests, on its thread, after all that has been submitted.
  void after_learning(Job job);
  /// The same, but without waiting for the journal.
  void between_batches(Job job);
  void call_between_batches(const Job& job) {
    post_and_wait(job, [this](Job posted) { between_batches(std::move(posted)); });
  }

  /// Waits until all that was submitted has been published. Throws Failure if the journal is
  /// failing.
  void drain();
  /// From now on, a failure of the journal drops what is queued. None of it has been acknowledged.
  void stop_retrying();

  /// It takes no lock that the learner takes.
  [[nodiscard]] Status status() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Step {
    std::unique_ptr<Batch> batch;  ///< May be null.
    Job done;
    bool urgent = true;
  };
  struct Queued {
    Clock::time_point since;
    std::size_t bytes;
  };

  void enqueue(Step step, std::deque<Step>& queue);
  void run_journal();
  bool write_journal_until_done(const std::deque<Step>& steps);
  void run_learner();
  [[nodiscard]] bool journal_is_due() const;
  void learn_a_turn(std::unique_lock<std::mutex>& lock);
  void publish();
  void note_queue();

  LiveState& live_;
  Store* store_;
  std::size_t queue_limit_;

  mutable std::mutex mutex_;
  std::condition_variable journal_wanted_;
  std::condition_variable learner_wanted_;
  std::condition_variable progress_;
  std::deque<Step> to_journal_;
  std::deque<Step> to_learn_;
  std::deque<Queued> queued_;          ///< The batches in either stage.
  std::size_t unjournaled_bytes_ = 0;  ///< Of those in `to_journal_`.
  std::vector<std::unique_ptr<Batch>> spare_;
  // These change under that mutex, and can be read without it:
  std::atomic<std::size_t> queued_bytes_ = 0;
  std::atomic<Clock::time_point> oldest_queued_ = Clock::time_point::max();
  std::atomic<std::uint64_t> disk_failures_ = 0;
  Published<std::string> disk_error_;
  bool napping_ = false;
  bool retrying_ = true;
  bool abandoned_ = false;
  bool closed_ = false;

  // Only for the learner's thread:
  std::vector<Job> unpublished_jobs_;
  bool has_urgent_job_ = false;
  Clock::time_point published_ = Clock::now();
  Clock::duration publishing_took_{};

  std::jthread learner_thread_;
  std::jthread journal_thread_;
};

}  // namespace clickodds
