#pragma once

#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <optional>

#include "core/features/examples.hpp"

namespace clickodds {

/// The outcomes that a model is `given`, until the join windows of their impressions end. They are
/// apart from a joiner's clicks, which may have to wait for days.
struct Conditions {
  static constexpr std::size_t max_size = 1 << 24;

  struct Arrival {
    Stamp stamp;
    std::uint64_t arrived_after;  ///< So many impressions.
  };

  boost::unordered_flat_map<std::uint64_t, Stamp> by_id;
  std::deque<Arrival> order;  ///< Oldest first, with some that have been taken since.

  /// Of several for one impression, the first counts.
  void add(const Arrival& arrival) {
    if (!by_id.try_emplace(arrival.stamp.id, arrival.stamp).second) return;
    order.push_back(arrival);
    if (order.size() > max_size) drop_oldest();
  }

  std::optional<Stamp> take(std::uint64_t id) {
    const auto found = by_id.find(id);
    if (found == by_id.end()) return std::nullopt;
    const Stamp stamp = found->second;
    by_id.erase(found);
    return stamp;
  }

  /// If it has been taken, a later outcome may have its id by now, and that one stays.
  void drop_oldest() {
    using Bytes = std::array<char, sizeof(Stamp)>;  // A time may be NaN.
    const Stamp& oldest = order.front().stamp;
    const auto found = by_id.find(oldest.id);
    if (found != by_id.end() && std::bit_cast<Bytes>(found->second) == std::bit_cast<Bytes>(oldest))
      by_id.erase(found);
    order.pop_front();
  }
};

}  // namespace clickodds
