#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/learning/batch.hpp"
#include "proto/formats/frames.hpp"

// One file of the write-ahead log: the format's header, then records with consecutive sequence
// numbers. Each record also says up to which number the log had been synced when it was written,
// and an empty one, a mark, says only that. This is what tells a torn tail from damage: a bad
// record is damage when something after it vouches that it had been synced.

namespace clickodds {

inline constexpr Format journal_format{"clickodds log\n", 3};

void append_record(std::string& out, std::uint64_t sequence, std::uint64_t synced,
                   const Batch& batch);
void append_mark(std::string& out, std::uint64_t synced);

/// The inside of one record. Throws Damage.
void read_batch(std::string_view payload, std::uint32_t version, Batch& batch);

struct JournalExtent {
  std::uint64_t next;  ///< The sequence number after the last good record's.
  std::size_t bytes;   ///< Where the good part ends. What follows is a torn tail.
};

/// Calls `apply` for the records of a file that starts at the sequence number `first`, stopping
/// before `limit`. Throws Damage.
JournalExtent read_journal(std::string_view file, std::uint64_t first, std::uint64_t limit,
                           const std::function<void(const Batch&)>& apply);

}  // namespace clickodds
