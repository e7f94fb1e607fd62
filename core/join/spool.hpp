#pragma once

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "core/features/examples.hpp"

namespace clickodds {

/// The numbers of the files that hold a spool's chunks, one each.
struct Shelf {
  std::uint64_t first = 0;
  std::uint64_t end = 0;
  std::deque<std::uint64_t> checksums;  ///< Of each file. A checkpoint need not have them.
};

/// A first-in, first-out store of impressions that wait for their windows to end.
class Spool {
 public:
  using Visit = std::function<void(const ExampleList&)>;

  virtual ~Spool() = default;

  [[nodiscard]] virtual bool empty() const = 0;
  virtual void push(ExampleList chunk) = 0;
  virtual ExampleList pop() = 0;
  /// Oldest first.
  virtual void for_each(const Visit& visit) const = 0;
  /// An empty one of the same kind.
  [[nodiscard]] virtual std::unique_ptr<Spool> another() const = 0;

  /// The same, for another queue. Spools with lasting files tell them apart by that number.
  [[nodiscard]] virtual std::unique_ptr<Spool> for_queue(std::size_t /*queue*/) const {
    return another();
  }

  // For a spool whose files outlast the process, so that a checkpoint need only refer to them.

  /// Makes every chunk durable. Empty for any other spool. Throws Failure.
  virtual std::optional<Shelf> shelve() { return std::nullopt; }
  /// Goes on from what `shelve` once returned. False if those files are not all there. Throws
  /// Failure, with its name, for one that is another file.
  virtual bool resume(const Shelf& /*shelf*/) { return false; }
};

class MemorySpool final : public Spool {
 public:
  [[nodiscard]] bool empty() const override { return chunks_.empty(); }
  void push(ExampleList chunk) override { chunks_.push_back(std::move(chunk)); }

  ExampleList pop() override {
    ExampleList chunk = std::move(chunks_.front());
    chunks_.pop_front();
    return chunk;
  }

  void for_each(const Visit& visit) const override {
    for (const ExampleList& chunk : chunks_) visit(chunk);
  }

  [[nodiscard]] std::unique_ptr<Spool> another() const override {
    return std::make_unique<MemorySpool>();
  }

 private:
  std::deque<ExampleList> chunks_;
};

/// For reading a state of which only the model is wanted.
class DiscardingSpool final : public Spool {
 public:
  [[nodiscard]] bool empty() const override { return true; }
  void push(ExampleList /*chunk*/) override {}
  ExampleList pop() override { return {}; }
  void for_each(const Visit& /*visit*/) const override {}
  [[nodiscard]] std::unique_ptr<Spool> another() const override {
    return std::make_unique<DiscardingSpool>();
  }
  bool resume(const Shelf& /*shelf*/) override { return true; }
};

/// One for each look that impressions wait for after the join window.
template <class T>
using Maturing = std::array<T, 2>;

/// Tells a maturing queue from all others of its state.
constexpr std::size_t queue_number(std::uint32_t joiner, std::size_t look) {
  return std::size_t{2} * joiner + look;
}

/// Where a joiner's impressions wait for each look.
struct Spools {
  std::unique_ptr<Spool> waiting = std::make_unique<MemorySpool>();
  Maturing<std::unique_ptr<Spool>> maturing{waiting->another(), waiting->another()};

  std::uint32_t number = 0;  ///< Each joiner of one state has another.

  /// Empty ones of the same kind.
  [[nodiscard]] Spools numbered(std::uint32_t joiner) const {
    return {waiting->another(),
            {maturing[0]->for_queue(queue_number(joiner, 0)),
             maturing[1]->for_queue(queue_number(joiner, 1))},
            joiner};
  }

  static Spools discarding() { return {std::make_unique<DiscardingSpool>()}; }
};

}  // namespace clickodds
