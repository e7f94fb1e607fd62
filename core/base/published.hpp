#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

namespace clickodds {

/// A value that one thread replaces while any others read it. A reader never waits. There are two
/// values: the writer fills in the one that is not in use, and then turns readers to it.
template <class T>
class Published {
  struct Side {
    T value{};
    alignas(64) mutable std::atomic<std::uint32_t> readers = 0;
  };
  struct Leave {
    void operator()(const Side* side) const {
      if (--side->readers == 0) side->readers.notify_one();
    }
  };

 public:
  /// Keeps a value as it is. The writer may be waiting for it, so do not keep it for long.
  class Hold {
   public:
    explicit Hold(const Side& side) : side_(&side) {}

    const T& operator*() const { return side_->value; }
    const T* operator->() const { return &side_->value; }

   private:
    std::unique_ptr<const Side, Leave> side_;
  };

  [[nodiscard]] Hold hold() const {
    for (;;) {
      const std::uint32_t index = current_;
      ++sides_[index].readers;
      Hold held(sides_[index]);
      if (current_ == index) return held;  // Or else the writer has just turned to the other.
    }
  }

  /// Calls `fill` with the value that is not in use, and puts that in use. It returns once nobody
  /// holds the earlier one, so whatever only that refers to may then be changed.
  void publish(const auto& fill) {
    const std::uint32_t earlier = current_;
    fill(sides_[1 - earlier].value);
    current_ = 1 - earlier;
    const std::atomic<std::uint32_t>& readers = sides_[earlier].readers;
    for (std::uint32_t count = 0; (count = readers) != 0;) readers.wait(count);
  }

 private:
  std::array<Side, 2> sides_;
  std::atomic<std::uint32_t> current_ = 0;
};

}  // namespace clickodds
