#pragma once

#include <deque>
#include <exception>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "core/features/examples.hpp"
#include "core/features/shared_encoder.hpp"
#include "proto/datasets/row_reader.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {

/// Event lines, whose chunks other threads decode and hash ahead of the reader. They do only what
/// depends on no other line, so how many there are makes no difference to any result.
class ThreadedRows final : public RowReader {
 public:
  struct Setup {
    std::size_t threads;
    FeatureSettings features;
    NameSet outcomes;
    NameSet trained;  ///< See FieldCache.
    /// Sampling will drop most of the non-clicks, so they are only checked.
    bool skims;
  };

  /// `lines` must have event lines.
  ThreadedRows(std::unique_ptr<RowReader> lines, const Setup& setup);

  bool next() override;
  [[nodiscard]] Row row() const override { return line_->row; }
  /// It does the work again on this thread, and gives the event its terms.
  Verdict decode(Event& event, std::size_t skim_bytes) override;
  bool take_hashed(Event& event, std::size_t skim_bytes) override;
  [[nodiscard]] std::string why_unlabelled() const override { return lines_->why_unlabelled(); }
  [[nodiscard]] bool has_event_lines() const override { return true; }

 private:
  struct Prepared {
    Row row;
    std::optional<Event> event;  ///< Without its terms. Empty if the reader must see to it.
    std::optional<ExampleList::Cursor> features;
  };

  struct Chunk {
    explicit Chunk(const Setup& setup);
    void read(RowReader& from, std::exception_ptr& failure);
    void prepare(Prepared& line);

    bool skims;
    LineDecoder decoder;
    SharedEncoder encoder;
    std::string text;
    std::vector<Prepared> lines;
    ExampleList hashed;
    ExampleList::Cursor end;
    std::future<void> prepared;  ///< Last, since it waits for the thread when it is destroyed.
  };

  void start(Chunk& chunk);

  std::unique_ptr<RowReader> lines_;
  std::deque<std::unique_ptr<Chunk>> chunks_;  ///< The first is being read.
  std::size_t taken_ = 0;                      ///< Of its lines.
  const Prepared* line_ = nullptr;
  Features features_;
  std::exception_ptr failure_;  ///< Of reading ahead. It is thrown after the rows before it.
};

}  // namespace clickodds
