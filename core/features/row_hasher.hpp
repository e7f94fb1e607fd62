#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace clickodds {

/// Hashes the ordinary values of a row, several at a time where the processor can. A key is that of
/// `single_key` either way.
class RowHasher {
 public:
  /// It may read this many seeds too many, and write as many hashes.
  static constexpr std::size_t overrun = 8;

  /// The `value` of each of some structs.
  struct Values {
    template <class T>
    explicit Values(std::span<T> row)
        : first(row.empty() ? nullptr : &row[0].value), stride(sizeof(T)), size(row.size()) {}

    std::string_view operator[](std::size_t i) const {
      return *reinterpret_cast<const std::string_view*>(reinterpret_cast<const char*>(first) +
                                                        i * stride);
    }

    const std::string_view* first;
    std::size_t stride;
    std::size_t size;
  };

  /// The values that it leaves to the caller.
  struct Left {
    std::span<const std::uint32_t> places;  ///< Every value that `looks_odd` is among them.
    bool has_empty;                         ///< Empty ones are too common to list.
  };

  Left hash(Values values, const std::uint64_t* seeds, std::uint32_t* hashes);

  /// Of one of the last values.
  [[nodiscard]] std::uint64_t& key(std::size_t i) { return keys_[i]; }

 private:
  std::vector<std::uint64_t> keys_;
  std::vector<std::uint64_t> sizes_;
  std::vector<std::uint32_t> left_;
};

}  // namespace clickodds
