#pragma once

#include <atomic>
#include <cstddef>

namespace clickodds {

/// Bounds the memory that requests hold while they arrive, and replies until they have been read.
/// Any thread may use it.
class MemoryBudget {
 public:
  /// What each connection may hold beside the budget, so that a usual query is never refused.
  static constexpr std::size_t allowance = 128 << 10;

  explicit MemoryBudget(std::size_t limit) : limit_(limit) {}

  [[nodiscard]] std::size_t limit() const { return limit_; }
  /// With the overdraft, it can be more than the limit.
  [[nodiscard]] std::size_t used() const { return used_ + overdraft_; }

  /// One connection's part of it, for one thread at a time.
  class Lease {
   public:
    explicit Lease(MemoryBudget& budget) : budget_(budget) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() { release(); }

    /// Grows to cover so many bytes in all. Throws HttpError if there is no room.
    void cover(std::size_t bytes) {
      if (bytes > allowance && !try_to_cover(bytes)) refuse(bytes);
    }
    /// The same, but one lease at a time gets what does not fit, since a model can be larger than
    /// any budget.
    void cover_or_overdraw(std::size_t bytes);
    void release();

   private:
    bool try_to_cover(std::size_t bytes);
    [[noreturn]] void refuse(std::size_t bytes) const;

    MemoryBudget& budget_;
    std::size_t bytes_ = 0;
    bool overdrawn_ = false;
  };

 private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> overdraft_ = 0;
};

}  // namespace clickodds
