#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "core/join/spool.hpp"

namespace clickodds {

/// Impressions in the order that they came: the rest of `front`, then `spool`, then `back`.
struct ImpressionQueue {
  std::size_t chunk_bytes = 0;
  std::unique_ptr<Spool> spool = std::make_unique<MemorySpool>();
  ExampleList front;
  ExampleList::Cursor cursor;
  ExampleList back;
  std::uint64_t arrived = 0;
  std::uint64_t released = 0;

  [[nodiscard]] std::uint64_t size() const { return arrived - released; }

  void push(const ExampleView& impression) {
    back.add(impression);
    ++arrived;
  }

  /// Hands a full chunk to the spool, which may let others read while it waits for the disk.
  void spill() {
    if (back.bytes() >= chunk_bytes) [[unlikely]]
      hand_over();
  }
  [[gnu::noinline]] void hand_over() { spool->push(std::exchange(back, {})); }

  /// Makes `cursor` point at the oldest. There must be one.
  void load_oldest() {
    if (front.has(cursor)) return;
    if (spool->empty()) {
      std::swap(front, back);
      back.clear();
    } else {
      front = spool->pop();
    }
    cursor = {};
  }

  /// Takes the oldest if it `is_due`. The view expires at the next call.
  std::optional<ExampleView> pop_if(const auto& is_due) {
    if (size() == 0) return std::nullopt;
    load_oldest();
    if (!is_due(front.examples[cursor.example], front.stamps[cursor.stamp])) return std::nullopt;
    ++released;
    front.prefetch_past(cursor, front.examples[cursor.example], front.features);
    return front.next(cursor);
  }
};

}  // namespace clickodds
