#include "server/input/threaded_rows.hpp"

#include <functional>

#include "core/base/failure.hpp"
#include "proto/datasets/line_source.hpp"

namespace clickodds {

ThreadedRows::Chunk::Chunk(const Setup& setup)
    : skims(setup.skims), encoder(setup.features, setup.trained) {
  decoder.set_flatten(setup.features.flatten);
  decoder.json().set_outcomes(setup.outcomes);
}

void ThreadedRows::Chunk::read(RowReader& from, std::exception_ptr& failure) {
  constexpr std::size_t chunk_bytes = 1 << 20;
  constexpr std::size_t most_lines = 8192;
  // With room for the longest line, the text never moves under the rows.
  text.reserve(chunk_bytes + 2 * max_line_bytes + Padded::padding);
  text.clear();
  lines.clear();
  hashed.clear();
  end = {};
  const auto has_next = [&] {
    try {
      return from.next();
    } catch (const Failure&) {
      failure = std::current_exception();
      return false;
    }
  };
  while (!failure && text.size() < chunk_bytes && lines.size() < most_lines && has_next()) {
    const Row row = from.row();
    const std::size_t begin = text.size();
    text += row.raw.substr(0, 2 * max_line_bytes);
    lines.push_back({{std::string_view(text).substr(begin), row.line}});
  }
  text.append(Padded::padding, '\0');
}

/// It leaves to the reader a line that has a fault or needs a remark, a click, whose values are
/// named, and a line with text that only the decoder holds.
void ThreadedRows::Chunk::prepare(Prepared& line) {
  const Line content = content_of(line.row.raw);
  Event event;
  if (decoder.decode(content, event, skims ? encoder.encoder().safe_bytes() : 0)) return;
  const bool has_remark = content.first_mark() == '{' && !decoder.json().ignored_keys().empty();
  const bool id_lasts =
      event.id.empty() || (std::less_equal()(content.text.begin(), event.id.begin()) &&
                           std::less_equal()(event.id.end(), content.text.end()));
  const bool is_negative = event.kind == EventKind::negative;
  if (has_remark || !id_lasts || !event.labels.empty() ||
      (!is_negative && event.kind != EventKind::impression))
    return;

  const bool hashes = !(skims && is_negative);
  if (encoder.check(event, hashes)) return;
  if (hashes) {
    hashed.add(encoder.hash(event));
    line.features = end;
    hashed.next(end);
  }
  event.terms = {};
  event.layout = {};
  line.event = event;
}

ThreadedRows::ThreadedRows(std::unique_ptr<RowReader> lines, const Setup& setup)
    : lines_(std::move(lines)) {
  chunks_.push_back(std::make_unique<Chunk>(setup));  // It stands for one that has been read.
  while (chunks_.size() <= setup.threads)
    start(*chunks_.emplace_back(std::make_unique<Chunk>(setup)));
}

void ThreadedRows::start(Chunk& chunk) {
  chunk.read(*lines_, failure_);
  chunk.prepared = std::async(std::launch::async, [&chunk] {
    for (Prepared& line : chunk.lines) chunk.prepare(line);
  });
}

bool ThreadedRows::next() {
  if (taken_ == chunks_.front()->lines.size()) {
    chunks_.push_back(std::move(chunks_.front()));
    chunks_.pop_front();
    start(*chunks_.back());
    chunks_.front()->prepared.get();
    taken_ = 0;
    if (chunks_.front()->lines.empty() && failure_) std::rethrow_exception(failure_);
    if (chunks_.front()->lines.empty()) return false;
  }
  line_ = &chunks_.front()->lines[taken_++];
  lines_->return_to(line_->row);
  return true;
}

Verdict ThreadedRows::decode(Event& event, std::size_t skim_bytes) {
  return lines_->decode(event, skim_bytes);
}

bool ThreadedRows::take_hashed(Event& event, std::size_t skim_bytes) {
  if (!line_->event || (!line_->features && skim_bytes == 0)) return false;
  event = *line_->event;
  if (std::optional place = line_->features) {
    features_ = chunks_.front()->hashed.next(*place).features;
    event.features = &features_;
  }
  return true;
}

}  // namespace clickodds
