#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/base/failure.hpp"

// Every binary format is a sequence of little-endian values. A struct lists its members once, in a
// `transfer` function that serves for both writing and reading; see layout.hpp.
//
//   number, enum, bool   its bytes
//   array, pair          its elements
//   optional             a bool, then the value if there is one
//   other containers     a 64-bit count, then the elements

namespace clickodds {

static_assert(std::endian::native == std::endian::little,
              "values are stored as they lie in memory");

/// Bytes that were once written by this program are not as it left them.
class Damage : public Failure {
 public:
  using Failure::Failure;
};

/// Bytes that a later release wrote. They may be sound, so nothing may repair or replace them.
class TooNew : public Damage {
 public:
  using Damage::Damage;
};

/// Types whose bytes are stored as they are. Structs without padding may opt in.
template <class T>
inline constexpr bool is_stored_raw = std::is_arithmetic_v<T> && !std::same_as<T, bool>;

template <class T>
concept RawSequence =
    std::ranges::contiguous_range<T> && is_stored_raw<std::ranges::range_value_t<T>>;
template <class T>
concept TupleLike = requires { std::tuple_size<T>::value; };
template <class T>
concept Optional = requires(T value) { value.has_value(); };

/// `T` or `const T`, so that one `transfer` takes what is read and what is written.
template <class Given, class T>
concept Is = std::same_as<std::remove_const_t<Given>, T>;

/// The last enumerator of a stored enum. layout.hpp names them.
template <class T>
inline constexpr std::optional<T> last_stored;

class Writer {
 public:
  using Flush = std::function<void(std::string_view)>;

  /// What is written is of the newest version.
  static constexpr std::uint32_t version = UINT32_MAX;

  /// Appends to `out`.
  explicit Writer(std::string& out) : out_(out) {}
  /// Hands `out` to `flush`, and empties it, whenever it holds `limit` bytes.
  Writer(std::string& out, std::size_t limit, Flush flush)
      : out_(out), limit_(limit), flush_(std::move(flush)) {}

  void operator()(const auto&... values) { (put(values), ...); }

  void require(bool /*holds*/, std::string_view /*what*/) const {}

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (is_stored_raw<T> || std::is_enum_v<T> || std::same_as<T, bool>) {
      put_bytes(&value, sizeof value);
    } else if constexpr (TupleLike<T>) {
      std::apply(*this, value);
    } else if constexpr (Optional<T>) {
      put(value.has_value());
      if (value) put(*value);
    } else if constexpr (RawSequence<T>) {
      put(std::uint64_t{value.size()});
      put_bytes(value.data(), std::span(value).size_bytes());
    } else if constexpr (std::ranges::range<T>) {
      put(std::uint64_t{value.size()});
      for (const auto& element : value) put(element);
    } else {
      transfer(*this, value);
    }
  }

  void put_bytes(const void* data, std::size_t size) {
    std::string_view rest(static_cast<const char*>(data), size);
    while (rest.size() >= limit_ - out_.size()) {
      const std::size_t room = limit_ - out_.size();
      flush_(out_.append(rest.substr(0, room)));
      out_.clear();
      rest.remove_prefix(room);
    }
    out_ += rest;
  }

  std::string& out_;
  std::size_t limit_ = SIZE_MAX;
  Flush flush_;
};

/// Throws Damage when the bytes end early or hold an impossible value.
class Reader {
 public:
  /// Gives the next bytes, or none at the end.
  using Refill = std::function<std::string_view()>;

  /// Of the document's format, for the few values whose stored form has changed.
  std::uint32_t version = Writer::version;

  explicit Reader(std::string_view bytes, Refill refill = {})
      : rest_(bytes), refill_(std::move(refill)) {}

  void operator()(auto&&... values) { (get(values), ...); }

  template <class T>
  T take() {
    T value{};
    get(value);
    return value;
  }

  void require(bool holds, std::string_view what) const {
    if (!holds) throw Damage("it has {}", what);
  }

  void expect_end() { require(!has_more(), "bytes after its end"); }
  void skip_to_end() {
    while (has_more()) rest_ = {};
  }

 private:
  template <class T>
  struct Element {
    using Type = typename T::value_type;
  };
  template <class T>
    requires requires { typename T::mapped_type; }
  struct Element<T> {
    using Type = std::pair<typename T::key_type, typename T::mapped_type>;
  };

  template <class T>
  void get(T& value) {
    if constexpr (is_stored_raw<T>) {
      get_bytes(&value, sizeof value);
    } else if constexpr (std::same_as<T, bool>) {
      value = take<std::uint8_t>() != 0;
    } else if constexpr (std::is_enum_v<T>) {
      static_assert(last_stored<T>.has_value());
      value = T{take<std::underlying_type_t<T>>()};
      require(value <= last_stored<T>, "an unknown setting");
    } else if constexpr (TupleLike<T>) {
      std::apply(*this, value);
    } else if constexpr (Optional<T>) {
      value = take<bool>() ? T{take<typename T::value_type>()} : std::nullopt;
    } else if constexpr (std::ranges::range<T>) {
      value.clear();
      get_elements(value, take<std::uint64_t>());
    } else {
      transfer(*this, value);
    }
  }

  /// The container grows as the bytes arrive, so a wrong count cannot ask for all memory.
  template <class T>
  void get_elements(T& container, std::uint64_t count) {
    if constexpr (RawSequence<T>) {
      constexpr std::uint64_t step = 1 << 16;
      while (container.size() < count) {
        const std::size_t done = container.size();
        container.resize(std::min(count, done + step));
        get_bytes(&container[done], std::span(container).subspan(done).size_bytes());
      }
    } else {
      while (count-- > 0) container.insert(container.end(), take<typename Element<T>::Type>());
    }
  }

  bool has_more() {
    if (rest_.empty() && refill_) rest_ = refill_();
    return !rest_.empty();
  }

  void get_bytes(void* data, std::size_t size) {
    for (std::span out(static_cast<char*>(data), size); !out.empty();) {
      if (!has_more()) throw Damage("it ends early");
      const std::size_t copied = rest_.copy(out.data(), out.size());
      rest_.remove_prefix(copied);
      out = out.subspan(copied);
    }
  }

  std::string_view rest_;
  Refill refill_;
};

}  // namespace clickodds
