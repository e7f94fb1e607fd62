#pragma once

#include <cstddef>
#include <deque>
#include <string>

namespace clickodds {

/// Text that is made for one row. Views of it last until `clear`, and its memory is used again.
class TextStore {
 public:
  /// An empty string, which stays in place while others are added.
  std::string& add() {
    if (used_ == texts_.size()) texts_.emplace_back();
    texts_[used_].clear();
    return texts_[used_++];
  }

  void clear() { used_ = 0; }

 private:
  std::deque<std::string> texts_;
  std::size_t used_ = 0;
};

}  // namespace clickodds
