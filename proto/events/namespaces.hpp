#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "core/features/event.hpp"
#include "proto/events/literal.hpp"

namespace clickodds {

/// The namespaces that lines of text have had, each with the one that is expected after it.
class Namespaces {
 public:
  struct Known {
    Literal opening;  ///< How most senders write it between two values: ` |name `.
    std::string_view name;
    Known* next = this;
    std::uint32_t column = 0;
    std::string text;  ///< What those two are views of.
  };

  Namespaces() { forget(); }
  Namespaces(const Namespaces&) = delete;
  Namespaces& operator=(const Namespaces&) = delete;

  /// Begins a line, and returns what precedes its first namespace. Earlier ones may expire.
  Known& start() {
    constexpr std::size_t max_bytes = 4 << 20;  // Senders choose the names.
    if (bytes_ > max_bytes) forget();
    return origin_;
  }

  Known& after(Known& previous, std::string_view name);

  /// Of the Layout that their columns are in.
  [[nodiscard]] std::uint64_t layout_id() const { return layout_id_; }

 private:
  Known& find_or_add(std::string_view name);
  void forget();

  Known origin_;
  std::deque<Known> known_;
  boost::unordered_flat_map<std::string_view, Known*> by_name_;
  std::size_t bytes_ = 0;
  std::uint64_t layout_id_ = 0;
};

}  // namespace clickodds
