#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace clickodds {

struct UnmapPages {
  std::size_t bytes;
  void operator()(void* pages) const;
};
using Pages = std::unique_ptr<void, UnmapPages>;

/// Zeroed memory, on huge pages where the system has them. Throws Failure when there is none.
Pages map_pages(std::size_t bytes);

/// A large, zeroed array for random access. With 4 KiB pages nearly every look-up in a weight
/// table would miss the TLB. Pages that are never written take no memory.
template <class T>
  requires std::is_trivially_copyable_v<T>
class HugeArray {
 public:
  HugeArray() = default;
  explicit HugeArray(std::size_t size) : pages_(map_pages(size * sizeof(T))) {}

  [[nodiscard]] bool empty() const { return !pages_; }
  [[nodiscard]] std::size_t size() const {
    return empty() ? 0 : pages_.get_deleter().bytes / sizeof(T);
  }
  std::span<T> span() { return {static_cast<T*>(pages_.get()), size()}; }
  [[nodiscard]] std::span<const T> span() const {
    return {static_cast<const T*>(pages_.get()), size()};
  }
  T& operator[](std::size_t i) { return static_cast<T*>(pages_.get())[i]; }
  const T& operator[](std::size_t i) const { return static_cast<const T*>(pages_.get())[i]; }

 private:
  Pages pages_;
};

}  // namespace clickodds
