#include "server/storage/store.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "proto/formats/journal_file.hpp"
#include "proto/formats/model_file.hpp"
#include "server/io/diagnostics.hpp"
#include "server/io/thread.hpp"

namespace clickodds {
namespace {

constexpr std::uint64_t journal_file_bytes = 64 << 20;  // Recovery reads one at a time into memory.
constexpr const char* unfinished_checkpoint = "checkpoint.unfinished";

/// For a step that nothing acknowledged depends on.
bool attempt(const auto& step) {
  try {
    step();
    return true;
  } catch (const Failure&) {
    return false;
  }
}

}  // namespace

std::optional<State> Store::recover(const MakeSpool& make_spool) {
  auto recovered = clickodds::recover(*directory_, make_spool);
  if (!recovered) return std::nullopt;
  next_ = recovered->next;
  saved_ = recovered->checkpoint;
  for (const auto& [first, file] : catalog().journals)
    unsaved_bytes_ += first < saved_ ? 0 : file.bytes;
  // The witness that is there may lag behind, and an early release kept none.
  const std::uint64_t begun = std::max(Catalog::newest(catalog().journals), saved_ - 1);
  attempt([&] { witness(begun, next_ - begun); });
  delete_old_files();  // On a full disk, keeping fewer is how to make room for a checkpoint.
  return std::move(recovered->state);
}

void Store::append(std::span<const Batch* const> batches) {
  revoke_failed_amendment();
  if (!journal_) journal_bytes_ = 0;
  records_ = journal_ ? "" : journal_format.header();
  try {
    if (!journal_) {
      journal_ = directory_->create(journal_name(next_));
      directory_->sync();
      witness(next_, 0);
    }
    std::uint64_t bytes = 0;
    for (std::uint64_t number = next_; const Batch* batch : batches) {
      append_record(records_, number++, next_ - 1, *batch);
      if (records_.size() < (256 << 10) && batch != batches.back()) continue;
      journal_->append(records_);  // While it is still in the cache.
      bytes += records_.size();
      records_.clear();
    }
    journal_->sync();
    journal_bytes_ += bytes;
    unsaved_bytes_ += bytes;
  } catch (const Failure&) {
    // After a failed sync the kernel may show bytes that the disk lacks, so leave this file.
    if (journal_) attempt([&] { journal_->truncate(journal_bytes_); });
    journal_.reset();
    throw;
  }
  next_ += batches.size();
  // This needs no sync, since a size that lags behind is true too.
  attempt([&] { witness_->truncate(next_ - witnessed_); });

  append_mark(records_, next_ - 1);
  journal_bytes_ += records_.size();
  if (!attempt([&] { journal_->append(records_); }) || journal_bytes_ >= journal_file_bytes)
    journal_.reset();
}

std::uint64_t Store::checkpoint(const State& state) {
  revoke_failed_amendment();
  if (saved_ != next_) write_checkpoint(next_, state);
  return saved_;
}

std::uint64_t Store::amend(const State& state) {
  amendment_failed_ = true;
  write_checkpoint(next_ + 1, state);
  amendment_failed_ = false;
  return ++next_;
}

/// Call only when the file that holds the record, or its effect, is sure to outlast a crash.
void Store::witness(std::uint64_t record, std::uint64_t durable) {
  witness_ = directory_->create(witness_name(record));
  witnessed_ = record;
  if (durable > 0) witness_->truncate(durable);
  directory_->sync();
}

bool Store::mark(const std::string& name) {
  return attempt([&] {
    directory_->create(name);
    directory_->sync();
  });
}

/// Its file may be there all the same, and recovery would then skip the next record.
void Store::revoke_failed_amendment() {
  if (!amendment_failed_) return;
  directory_->remove(checkpoint_name(next_ + 1));
  directory_->sync();
  amendment_failed_ = false;
}

void Store::write_checkpoint(std::uint64_t number, const State& state) {
  journal_.reset();  // Even if this fails, since recovery begins with a file's first record.
  std::map<std::size_t, std::uint64_t> needed;
  for (const State* model : state.models()) {
    for (std::size_t look = 0; const ImpressionQueue& queue : model->joiner.maturing)
      needed[queue_number(model->joiner.number, look++)] =
          queue.spool->shelve().value_or(Shelf{}).first;
  }
  try {
    const auto file = directory_->create(unfinished_checkpoint);
    write_state(state, [&](std::string_view bytes) { file->append(bytes); }, Contents::checkpoint);
    file->sync();
    directory_->rename(unfinished_checkpoint, checkpoint_name(number));
    directory_->sync();
  } catch (const Failure&) {
    attempt([&] { directory_->remove(unfinished_checkpoint); });
    throw;
  }
  saved_ = number;
  unsaved_bytes_ = 0;
  attempt([&] { witness(number - 1, 1); });
  delete_old_files();
  needed_ = std::move(needed);
  attempt([&] {  // It needs none of the files of a model that has been deleted.
    for (const auto& [queue, files] : catalog().waiting)
      needed_.try_emplace(queue, Catalog::newest(files) + 1);
  });
}

/// The journal goes back to the second newest checkpoint, which then stands in for a damaged
/// newest.
void Store::delete_old_files() try {
  constexpr double day = 24 * 3600;
  const auto [checkpoints, journals, witnesses, waiting, kept, sound] = catalog();
  std::set<std::uint64_t> spared = {recalled_, Catalog::newest(sound)};
  for (std::size_t later = 0; const auto& [number, file] : kept | std::views::reverse) {
    if (later++ < most_kept && unix_time() < file.modified + day) {
      spared.insert(number);
    } else {
      directory_->remove(file.name);
    }
  }
  for (const auto& [number, file] : sound) {
    if (number < Catalog::newest(sound)) directory_->remove(file.name);
  }
  std::uint64_t fallback = saved_;
  for (std::size_t age = 0; const auto& [number, file] : checkpoints | std::views::reverse) {
    if (age >= keep_ && !spared.contains(number)) directory_->remove(file.name);
    if (age++ == 1) fallback = number;
  }
  for (const auto& [first, file] : journals) {
    if (first < fallback) directory_->remove(file.name);
  }
  for (const auto& [record, file] : witnesses) {
    if (record < Catalog::newest(witnesses)) directory_->remove(file.name);
  }
  for (const auto& [queue, files] : waiting) {
    for (const auto& [number, file] : files) {
      if (number < needed_[queue]) directory_->remove(file.name);
    }
  }
} catch (const Failure& failure) {
  announce(Severity::warning, "old files are left for now: {}", failure.what());
}

State Store::recall(std::uint64_t checkpoint) {
  State state = read_checkpoint(*directory_, checkpoint, Spools::discarding());
  recalled_ = checkpoint;
  return state;
}

}  // namespace clickodds
