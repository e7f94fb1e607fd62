#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "server/storage/directory.hpp"

// The files of a data directory. Journal records are numbered from 1. `checkpoint-N` holds the
// effect of every record before N, and `log-N` holds the records from N up to the next journal
// file's.

namespace clickodds {

std::string checkpoint_name(std::uint64_t number);
std::string journal_name(std::uint64_t number);

struct Catalog {
  using Files = std::map<std::uint64_t, Directory::Entry>;

  Files checkpoints;
  Files journals;

  static Catalog of(Directory& directory);
};

}  // namespace clickodds
