#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "core/learning/state.hpp"
#include "server/storage/directory.hpp"

namespace clickodds {

using MakeSpool = std::function<Spools()>;

struct Recovered {
  State state;
  std::uint64_t checkpoint;  ///< The one that it started from.
  std::uint64_t next;        ///< The number for the next journal record.
};

/// The newest whole checkpoint with the journal replayed over it, or nothing for a new directory.
/// It trims a torn tail, and makes what it has read durable. When damage would lose an acknowledged
/// event, it changes nothing and throws a Failure that says what to do.
std::optional<Recovered> recover(Directory& directory, const MakeSpool& make_spool);

/// Throws Damage.
State read_checkpoint(Directory& directory, std::uint64_t number, Spools spools);

}  // namespace clickodds
