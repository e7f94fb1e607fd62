#pragma once

#include <atomic>
#include <cstdint>

namespace clickodds {

/// A lock for many readers and one writer at a time, who take turns so that neither side can starve
/// the other: the phase-fair ticket lock of Brandenburg and Anderson. A turn lasts microseconds,
/// which is less than it costs to wake a thread, so a waiter spins before it sleeps.
class TurnLock {
 public:
  void lock_shared() {
    const std::uint32_t writer = entered_.fetch_add(one_reader) & writer_bits;
    if (writer == 0) return;
    await(entered_, [writer](std::uint32_t now) { return (now & writer_bits) != writer; });
  }

  void unlock_shared() {
    left_ += one_reader;
    left_.notify_one();
  }

  void lock() {
    phase_ ^= 1;  // So that a reader can tell the next turn from the one that it is waiting out.
    const std::uint32_t readers = entered_.fetch_add(writing | phase_);
    await(left_, [readers](std::uint32_t now) { return now == readers; });
  }

  void unlock() {
    entered_ &= ~writer_bits;
    entered_.notify_all();
  }

  /// For the writer: gives waiting readers their turn. It costs next to nothing without any.
  void let_readers_in() {
    if ((entered_ & ~writer_bits) == left_) return;
    unlock();
    lock();
  }

  /// For the writer, whether or not it holds the lock: runs something slow without it.
  void run_unlocked(const auto& slow) {
    if ((entered_ & writing) == 0) return slow();
    unlock();
    slow();
    lock();
  }

 private:
  static constexpr std::uint32_t writing = 2;
  static constexpr std::uint32_t writer_bits = 3;
  static constexpr std::uint32_t one_reader = 4;

  static void await(const std::atomic<std::uint32_t>& word, const auto& ready) {
    constexpr int spins = 20'000;  // About ten microseconds.
    for (int i = 0; i < spins; ++i) {
      if (ready(word.load(std::memory_order_acquire))) return;
    }
    for (std::uint32_t now = 0; !ready(now = word);) word.wait(now);
  }

  alignas(64) std::atomic<std::uint32_t> entered_ = 0;  ///< Readers ever, and the writer's bits.
  std::atomic<std::uint32_t> left_ = 0;
  std::uint32_t phase_ = 0;
};

}  // namespace clickodds
