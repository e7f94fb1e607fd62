#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/join/spool.hpp"
#include "server/storage/directory.hpp"

// The files of a data directory. Journal records are numbered from 1. `checkpoint-N` holds the
// effect of every record before N, and `log-N` holds the records from N up to the next journal
// file's. `begun-N` is a witness that record N has been begun, and its size counts the records from
// N on that are durable: without it, nothing would show that the newest journal file or checkpoint
// has gone or been cut. `waiting1-N` and `waiting2-N` are
// chunks of the impressions that wait for each later look of an attribution window, and each
// further model has the next two numbers. The empty
// files `kept-N` and `sound-N` each keep `checkpoint-N` from being deleted in its turn.

namespace clickodds {

std::string checkpoint_name(std::uint64_t number);
std::string journal_name(std::uint64_t number);
std::string witness_name(std::uint64_t number);
std::string kept_name(std::uint64_t number);
std::string sound_name(std::uint64_t number);
std::string waiting_name(std::size_t queue, std::uint64_t number);

struct Catalog {
  using Files = std::map<std::uint64_t, Directory::Entry>;

  Files checkpoints;
  Files journals;
  Files witnesses;
  std::map<std::size_t, Files> waiting;  ///< By `queue_number`.
  Files kept;
  Files sound;

  /// The highest number among some files, or 0 if there are none.
  static std::uint64_t newest(const Files& files) {
    return files.empty() ? 0 : files.rbegin()->first;
  }

  static Catalog of(Directory& directory);
};

}  // namespace clickodds
