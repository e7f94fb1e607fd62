#pragma once

#include <deque>
#include <mutex>

#include "core/join/spool.hpp"
#include "server/io/diagnostics.hpp"
#include "server/storage/directory.hpp"

namespace clickodds {

/// A spool for days of impressions. Each chunk is written once, to a file of the data directory,
/// and checkpoints refer to it. Files that no checkpoint has seen are made again from the journal
/// after a crash, so they are synced only for one. The Store deletes them.
class ShelfSpool final : public Spool {
 public:
  /// `queue` tells its files from those of other maturing queues.
  ShelfSpool(Directory& directory, std::size_t queue, std::uint64_t lowest = 1);

  [[nodiscard]] bool empty() const override;
  void push(ExampleList chunk) override;
  ExampleList pop() override;
  void for_each(const Visit& visit) const override;
  [[nodiscard]] std::unique_ptr<Spool> another() const override;
  [[nodiscard]] std::unique_ptr<Spool> for_queue(std::size_t queue) const override {
    return std::make_unique<ShelfSpool>(directory_, queue);
  }
  std::optional<Shelf> shelve() override;
  bool resume(const Shelf& shelf) override;

 private:
  void write_unwritten();
  [[nodiscard]] std::uint64_t checksum_of(std::uint64_t number) const;
  void verify(std::uint64_t number) const;
  [[noreturn]] void refuse(std::uint64_t number, std::string_view flaw) const;
  [[nodiscard]] ExampleList read(std::uint64_t number) const;

  Directory& directory_;
  std::size_t queue_;
  mutable std::mutex mutex_;  ///< A checkpoint and a snapshot may be taken at once.
  Shelf shelf_;
  std::uint64_t synced_end_;
  std::deque<ExampleList> unwritten_;  ///< They follow the files, while the disk refuses them.
  ThrottledDiagnostics failures_{Severity::error};
};

}  // namespace clickodds
