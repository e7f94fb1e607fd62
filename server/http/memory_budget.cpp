#include "server/http/memory_budget.hpp"

#include <utility>

#include "server/http/exchange.hpp"

namespace clickodds {

bool MemoryBudget::Lease::try_to_cover(std::size_t bytes) {
  if (bytes <= bytes_ || overdrawn_) return true;
  const std::size_t more = bytes - bytes_;
  for (std::size_t used = budget_.used_; used + more <= budget_.limit_;) {
    if (!budget_.used_.compare_exchange_weak(used, used + more)) continue;
    bytes_ = bytes;
    return true;
  }
  return false;
}

void MemoryBudget::Lease::cover_or_overdraw(std::size_t bytes) {
  if (overdrawn_) return budget_.overdraft_.store(bytes);
  if (bytes <= allowance || try_to_cover(bytes)) return;
  if (std::size_t none = 0; !budget_.overdraft_.compare_exchange_strong(none, bytes)) refuse(bytes);
  release();
  overdrawn_ = true;
}

void MemoryBudget::Lease::release() {
  if (bytes_ > 0) budget_.used_ -= std::exchange(bytes_, 0);
  if (std::exchange(overdrawn_, false)) budget_.overdraft_ = 0;
}

void MemoryBudget::Lease::refuse(std::size_t bytes) const {
  throw HttpError(503,
                  "this needs {} bytes or more, and other requests have left too little of the {} "
                  "bytes of --request-memory: try again",
                  bytes, budget_.limit_);
}

}  // namespace clickodds
