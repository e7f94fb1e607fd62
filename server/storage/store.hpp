#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/learning/state.hpp"
#include "server/storage/catalog.hpp"
#include "server/storage/recovery.hpp"

namespace clickodds {

/// Keeps a state durable, as checkpoints and a journal of the batches since. After a Failure it is
/// still sound, and the call may be repeated. One thread at a time, except where noted.
class Store {
 public:
  Store(std::unique_ptr<Directory> directory, std::size_t checkpoints_to_keep)
      : directory_(std::move(directory)), keep_(checkpoints_to_keep) {}

  /// Call first. For a new directory there is no state yet: `amend` it with one.
  std::optional<State> recover(const MakeSpool& make_spool);

  /// Returns once the batches are on the disk.
  void append(std::span<const Batch* const> batches);

  /// Saves a state that has learned exactly the batches appended. Returns the checkpoint's number.
  std::uint64_t checkpoint(const State& state);

  /// The same for a change that is in no batch: such as new settings or another model.
  /// It uses up a record number, so that recovery cannot take an older checkpoint for as good.
  std::uint64_t amend(const State& state);

  /// A checkpoint, without its waiting impressions. It is then kept, to be gone back to again.
  State recall(std::uint64_t checkpoint);

  // Each keeps a checkpoint beyond its turn, across restarts too, and says whether it could.
  /// For a day from now, unless `most_kept` later ones are kept in this way.
  bool keep_for_a_day(std::uint64_t checkpoint) { return mark(kept_name(checkpoint)); }
  /// Until a later one is marked.
  bool mark_sound(std::uint64_t checkpoint) { return mark(sound_name(checkpoint)); }
  static constexpr std::size_t most_kept = 16;

  // For any thread:
  /// The last checkpoint that was marked so, or 0.
  [[nodiscard]] std::uint64_t sound() const { return Catalog::newest(catalog().sound); }
  [[nodiscard]] Directory& directory() const { return *directory_; }
  [[nodiscard]] Catalog catalog() const { return Catalog::of(*directory_); }
  [[nodiscard]] std::uint64_t bytes_since_checkpoint() const { return unsaved_bytes_; }

 private:
  void write_checkpoint(std::uint64_t number, const State& state);
  void witness(std::uint64_t record, std::uint64_t durable);
  bool mark(const std::string& name);
  void revoke_failed_amendment();
  void delete_old_files();

  std::unique_ptr<Directory> directory_;
  std::size_t keep_;
  std::uint64_t next_ = 0;
  std::uint64_t saved_ = 0;
  std::uint64_t recalled_ = 0;
  /// The first file of each queue that the checkpoint needs which stands in for the next one.
  std::map<std::size_t, std::uint64_t> needed_;
  bool amendment_failed_ = false;
  std::unique_ptr<Directory::Handle> journal_;  ///< Empty until the next record needs one.
  std::uint64_t journal_bytes_ = 0;
  std::unique_ptr<Directory::Handle> witness_;  ///< The newest,
  std::uint64_t witnessed_ = 0;                 ///< and its record.
  std::atomic<std::uint64_t> unsaved_bytes_ = 0;
  std::string records_;
};

}  // namespace clickodds
