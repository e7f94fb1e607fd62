#pragma once

#include <atomic>
#include <mutex>

#include "core/features/namer.hpp"

namespace clickodds {

/// A Namer for several threads, which keeps the new names until one of them takes those.
class SharedNamer {
 public:
  SharedNamer(const NameList& known, std::size_t number)
      : namer_(known, number), names_all_(namer_.names_all()) {}

  /// Whether `add_new` would look at such an event.
  [[nodiscard]] bool will_look(bool click, std::uint64_t serial) const {
    return names_all_.load(std::memory_order_relaxed) || Namer::always_looks_at(click, serial);
  }

  // Each is the member of Namer.
  void add_new(Encoder& encoder, bool click, std::uint64_t serial) {
    if (!will_look(click, serial)) return;
    const std::scoped_lock lock(mutex_);
    namer_.add_new(encoder, click, serial, new_names_);
    if (names_all_ != namer_.names_all()) names_all_ = namer_.names_all();
  }
  std::vector<std::string> take_continuous_fields() {
    const std::scoped_lock lock(mutex_);
    return namer_.take_continuous_fields();
  }

  /// Trades the new names for an empty list.
  void take_new(NameList& names) {
    const std::scoped_lock lock(mutex_);
    std::swap(names, new_names_);
  }

 private:
  std::mutex mutex_;
  Namer namer_;
  std::atomic<bool> names_all_;  ///< The namer's, so that most events need no lock.
  NameList new_names_;
};

}  // namespace clickodds
