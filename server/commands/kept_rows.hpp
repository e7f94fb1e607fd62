#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/features/log_check.hpp"
#include "core/features/packed_event.hpp"
#include "server/io/shuffler.hpp"

namespace clickodds {

/// Labelled events, kept to be learned in a random order.
class KeptRows {
 public:
  /// The most that it holds in memory. The rest goes under TMPDIR.
  static constexpr std::size_t memory_bytes = 64 << 20;

  explicit KeptRows(std::uint64_t seed) : seed_(seed), rows_(memory_bytes / 2, seed) {}

  /// Rejects an event that is too large.
  Verdict add(const Event& event);
  /// Whether the next event might need the disk.
  [[nodiscard]] bool nearly_full() const { return rows_.would_spill(128 << 10); }

  /// Calls `visit` for each event. If `check` has found the weights to be counts, a row comes as
  /// that many events, each in a place of its own.
  void drain(const LogCheck& check, const std::function<void(const Event&)>& visit) &&;

 private:
  std::string_view record_of(const ExampleView& packed);

  std::uint64_t seed_;
  Shuffler rows_;
  EventPacker packer_;
  std::string record_;
};

}  // namespace clickodds
