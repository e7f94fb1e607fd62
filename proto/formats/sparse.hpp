#pragma once

#include <cstdint>
#include <span>

#include "proto/formats/archive.hpp"

// A mostly empty table is stored as pairs of a 32-bit index and an entry, by rising index, and ends
// with the index 0xffffffff.

namespace clickodds {

inline constexpr std::uint32_t end_of_sparse = UINT32_MAX;

template <class T, class Used>
void write_sparse(Writer& out, std::span<const T> table, Used used) {
  for (std::uint32_t index = 0; index < table.size(); ++index) {
    if (used(table[index])) out(index, table[index]);
  }
  out(end_of_sparse);
}

/// Calls `put(index, entry)` for each entry of a table that has `size` places.
template <class T, class Put>
void read_sparse(Reader& in, std::size_t size, Put put) {
  for (std::uint32_t index = 0; (index = in.take<std::uint32_t>()) != end_of_sparse;) {
    in.require(index < size, "an entry outside its table");
    put(index, in.take<T>());
  }
}

/// A table whose unused entries are all zeros, for a `transfer` function.
template <class T>
struct Sparse {
  std::span<T> entries;
};
template <class T>
Sparse(std::span<T>) -> Sparse<T>;

template <class T>
void transfer(Writer& out, const Sparse<T>& table) {
  write_sparse<std::remove_const_t<T>>(out, table.entries, [](const T& entry) {
    return std::bit_cast<std::array<char, sizeof(T)>>(entry) != std::array<char, sizeof(T)>{};
  });
}

template <class T>
void transfer(Reader& in, const Sparse<T>& table) {
  read_sparse<T>(in, table.entries.size(),
                 [&](std::size_t i, const T& entry) { table.entries[i] = entry; });
}

}  // namespace clickodds
