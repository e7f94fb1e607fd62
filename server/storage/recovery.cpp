#include "server/storage/recovery.hpp"

#include <ranges>

#include "core/learning/learners.hpp"
#include "proto/formats/journal_file.hpp"
#include "proto/formats/model_file.hpp"
#include "server/io/diagnostics.hpp"
#include "server/storage/catalog.hpp"

namespace clickodds {
namespace {

[[noreturn]] void refuse_newer(const Directory& directory, const Directory::Entry& file,
                               const TooNew& newer) {
  throw Failure("{}/{} cannot be read: {}. Nothing was changed: start the release that wrote it",
                directory.path(), file.name, newer.what());
}

/// Applies every record from `recovered.next` on. Returns the good bytes of the last file.
std::size_t replay_journal(Directory& directory, const Catalog::Files& journals,
                           Recovered& recovered) {
  Learners learners(recovered.state);
  std::string bytes;
  JournalExtent extent{};
  for (auto journal = journals.lower_bound(recovered.next); journal != journals.end(); ++journal) {
    const auto& [first, file] = *journal;
    if (first != recovered.next) {
      throw Damage("the journal lacks the records from {} to {}, before {}", recovered.next,
                   first - 1, file.name);
    }
    bytes.resize(file.bytes);
    bytes.resize(directory.open(file.name)->read(bytes));
    // A write that failed was made again in the next file, and only that copy counts.
    const std::uint64_t limit =
        std::next(journal) == journals.end() ? UINT64_MAX : std::next(journal)->first;
    try {
      extent =
          read_journal(bytes, first, limit, [&](const Batch& batch) { learners.apply(batch); });
    } catch (const TooNew& newer) {
      refuse_newer(directory, file, newer);
    } catch (const Damage& damage) {
      throw Damage("{}: {}", file.name, damage.what());
    }
    recovered.next = extent.next;
  }
  return extent.bytes;
}

void trim_tail(Directory& directory, const Directory::Entry& journal, std::size_t good_bytes) {
  const auto file = directory.open(journal.name);
  if (good_bytes < journal.bytes) {
    announce(Severity::warning, "trimming {} bytes of an unfinished write from {}",
             journal.bytes - good_bytes, journal.name);
    file->truncate(good_bytes);
  }
  file->sync();
}

Recovered load_newest_whole(Directory& directory, const Catalog& catalog,
                            const MakeSpool& make_spool) {
  for (const auto& [number, file] : catalog.checkpoints | std::views::reverse) {
    try {
      return {read_checkpoint(directory, number, make_spool()), number, number};
    } catch (const TooNew& newer) {
      refuse_newer(directory, file, newer);
    } catch (const Damage& damage) {
      announce(Severity::error, "{} is damaged: {}", file.name, damage.what());
    }
  }
  throw Failure(
      "{} is damaged: it has no whole checkpoint. Restore it from a backup, or start afresh with "
      "an empty --data-dir",
      directory.path());
}

}  // namespace

State read_checkpoint(Directory& directory, std::uint64_t number, Spools spools) {
  const auto file = directory.open(checkpoint_name(number));
  return read_state([&](std::span<char> out) { return file->read(out); }, std::move(spools),
                    Contents::checkpoint);
}

std::optional<Recovered> recover(Directory& directory, const MakeSpool& make_spool) {
  const Catalog catalog = Catalog::of(directory);
  if (catalog.checkpoints.empty() && catalog.journals.empty() && catalog.witnesses.empty()) {
    return std::nullopt;
  }

  Recovered recovered = load_newest_whole(directory, catalog, make_spool);
  try {
    const std::size_t good_bytes = replay_journal(directory, catalog.journals, recovered);
    if (const auto& [newest, file] = *catalog.checkpoints.rbegin(); recovered.next < newest) {
      throw Damage("{} is unreadable, and the journal does not cover it", file.name);
    }
    const std::uint64_t begun = std::max(recovered.next - 1, Catalog::newest(catalog.journals));
    if (begun < Catalog::newest(catalog.witnesses)) {
      throw Damage("its newest journal file or checkpoint is missing, with the records from {} on",
                   recovered.next);
    }
    for (const auto& [first, witness] : catalog.witnesses) {
      if (recovered.next >= first + witness.bytes) continue;
      throw Damage("{} has lost the records from {} to {}, which had been acknowledged",
                   journal_name(Catalog::newest(catalog.journals)), recovered.next,
                   first + witness.bytes - 1);
    }
    if (catalog.journals.contains(recovered.checkpoint)) {
      trim_tail(directory, catalog.journals.rbegin()->second, good_bytes);
    }
  } catch (const Damage& damage) {
    throw Failure(
        "{0} is damaged: {1}. Restore it from a backup. Or, to give up the events since the last "
        "whole checkpoint, start with --model {0}/{2} and an empty --data-dir",
        directory.path(), damage.what(), checkpoint_name(recovered.checkpoint));
  }
  for (const auto& [number, file] : catalog.checkpoints) {
    if (number <= recovered.checkpoint) continue;
    announce(Severity::warning, "the journal made up for {0}, which is now {0}.damaged", file.name);
    directory.rename(file.name, file.name + ".damaged");
  }
  directory.sync();
  return recovered;
}

}  // namespace clickodds
