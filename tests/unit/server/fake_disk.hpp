#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/base/failure.hpp"
#include "core/base/random.hpp"
#include "server/storage/directory.hpp"

namespace clickodds {

/// A disk that keeps only what it has promised to, and fails when told.
struct FakeDisk {
  struct Inode {
    std::string data;
    std::string synced;
    /// As on Linux, what a failed sync did not write stays readable, and no later sync writes it.
    std::size_t lost_from = std::string::npos;
  };
  using Names = std::map<std::string, std::shared_ptr<Inode>>;

  Names names;
  Names synced_names;
  std::size_t steps = 0;
  std::size_t fail_from = SIZE_MAX;  ///< The steps from this one on, and before the next, fail.
  std::size_t fail_until = SIZE_MAX;

  void step() {
    if (const std::size_t now = steps++; now >= fail_from && now < fail_until) {
      throw Failure("no space left on the fake disk");
    }
  }

  /// Each name and each block that was not synced may or may not have reached the disk.
  void lose_power(Random& random) {
    const auto survives = [&] { return random.uniform() < 0.5; };
    std::erase_if(synced_names,
                  [&](auto& old) { return !names.contains(old.first) && survives(); });
    for (const auto& [name, inode] : names) {
      if (survives()) synced_names[name] = inode;
    }
    for (auto& [name, inode] : synced_names) {
      std::string left = inode->synced;
      constexpr std::size_t block = 256;
      for (std::size_t at = 0; at < inode->data.size() && at < inode->lost_from; at += block) {
        if (!survives()) continue;
        const std::string part = inode->data.substr(at, block);
        left.resize(std::max(left.size(), at + part.size()));
        left.replace(at, part.size(), part);
      }
      inode = std::make_shared<Inode>(left, left);
    }
    names = synced_names;
  }
};

class FakeDirectory final : public Directory {
 public:
  explicit FakeDirectory(FakeDisk& disk) : disk_(disk) {}

  [[nodiscard]] std::string path() const override { return "fake"; }

  std::vector<Entry> list() override {
    disk_.step();
    std::vector<Entry> entries;
    for (const auto& [name, inode] : disk_.names) entries.push_back({name, inode->data.size(), 0});
    return entries;
  }

  std::unique_ptr<Handle> open(const std::string& name) override {
    disk_.step();
    return std::make_unique<FakeHandle>(disk_, disk_.names.at(name));
  }

  std::unique_ptr<Handle> create(const std::string& name) override {
    disk_.step();
    const auto& inode = disk_.names[name] = std::make_shared<FakeDisk::Inode>();
    return std::make_unique<FakeHandle>(disk_, inode);
  }

  void rename(const std::string& from, const std::string& to) override {
    disk_.step();
    disk_.names[to] = disk_.names.extract(from).mapped();
  }

  void remove(const std::string& name) override {
    disk_.step();
    disk_.names.erase(name);
  }

  void sync() override {
    disk_.step();
    disk_.synced_names = disk_.names;
  }

 private:
  class FakeHandle final : public Handle {
   public:
    FakeHandle(FakeDisk& disk, std::shared_ptr<FakeDisk::Inode> inode)
        : disk_(disk), inode_(std::move(inode)) {}

    std::size_t read(std::span<char> out) override {
      disk_.step();
      const std::size_t count = inode_->data.copy(out.data(), out.size(), position_);
      position_ += count;
      return count;
    }

    std::string tail(std::size_t bytes) override {
      disk_.step();
      return inode_->data.substr(inode_->data.size() - std::min(bytes, inode_->data.size()));
    }

    void append(std::string_view bytes) override {
      inode_->data += bytes.substr(0, bytes.size() / 2);
      disk_.step();
      inode_->data += bytes.substr(bytes.size() / 2);
    }

    void truncate(std::uint64_t size) override {
      disk_.step();
      inode_->data.resize(size);
      if (size <= inode_->lost_from) inode_->lost_from = std::string::npos;
    }

    void sync() override {
      const std::size_t lost_before = inode_->lost_from;
      inode_->lost_from = std::min(lost_before, inode_->synced.size());
      disk_.step();
      inode_->lost_from = lost_before;
      inode_->synced = inode_->data.substr(0, lost_before);
    }

   private:
    FakeDisk& disk_;
    std::shared_ptr<FakeDisk::Inode> inode_;
    std::size_t position_ = 0;
  };

  FakeDisk& disk_;
};

}  // namespace clickodds
