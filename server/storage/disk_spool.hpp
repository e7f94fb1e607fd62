#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <variant>

#include "core/join/spool.hpp"
#include "server/io/diagnostics.hpp"
#include "server/io/file.hpp"

namespace clickodds {

/// A spool that holds so much in memory, and the rest in files without names. The files need no
/// syncing: checkpoints and the log are what keep waiting impressions across a crash.
class DiskSpool final : public Spool {
 public:
  DiskSpool(std::filesystem::path directory, std::size_t memory_bytes)
      : directory_(std::move(directory)), room_(memory_bytes) {}

  [[nodiscard]] bool empty() const override { return chunks_.empty(); }
  void push(ExampleList chunk) override;
  ExampleList pop() override;
  void for_each(const Visit& visit) const override;
  [[nodiscard]] std::unique_ptr<Spool> another() const override {
    return std::make_unique<DiskSpool>(directory_, room_);
  }

 private:
  struct Extent {
    std::shared_ptr<File> file;  ///< Its space is freed with its last extent.
    std::uint64_t offset;
    std::size_t size;
    std::uint64_t checksum;

    [[nodiscard]] ExampleList read() const;
  };

  Extent write(const ExampleList& chunk);

  std::filesystem::path directory_;
  std::size_t room_;
  std::deque<std::variant<ExampleList, Extent>> chunks_;
  std::size_t in_memory_ = 0;
  std::weak_ptr<File> file_;
  std::uint64_t file_bytes_ = 0;
  ThrottledDiagnostics failures_{Severity::error};
};

}  // namespace clickodds
