#pragma once

#include <deque>
#include <memory>
#include <string>

#include "core/join/spool.hpp"
#include "proto/formats/layout.hpp"
#include "server/workers/block_pool.hpp"

namespace clickodds {

/// A spool that shares a pool's memory, and its file, with any number of others.
class PoolSpool final : public Spool {
 public:
  explicit PoolSpool(BlockPool& pool) : pool_(pool), bytes_(pool) {}

  [[nodiscard]] bool empty() const override { return chunks_.empty(); }

  void push(ExampleList chunk) override {
    std::string bytes;
    Writer{bytes}(chunk);
    chunks_.push_back({bytes_.end(), bytes.size()});
    bytes_.append(bytes);
  }

  ExampleList pop() override {
    const Extent first = chunks_.front();
    ExampleList chunk = read(first);
    bytes_.drop_before(first.position + first.size);
    chunks_.pop_front();
    return chunk;
  }

  void for_each(const Visit& visit) const override {
    for (const Extent& extent : chunks_) visit(read(extent));
  }

  [[nodiscard]] std::unique_ptr<Spool> another() const override {
    return std::make_unique<PoolSpool>(pool_);
  }

 private:
  struct Extent {
    std::uint64_t position;
    std::size_t size;
  };

  [[nodiscard]] ExampleList read(const Extent& extent) const {
    std::string bytes;
    bytes_.read(extent.position, extent.size, bytes);
    return Reader(bytes).take<ExampleList>();
  }

  BlockPool& pool_;
  ByteQueue bytes_;
  std::deque<Extent> chunks_;
};

}  // namespace clickodds
