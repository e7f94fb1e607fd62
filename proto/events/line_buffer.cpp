#include "proto/events/line_buffer.hpp"

#include <algorithm>
#include <utility>

namespace clickodds {

Line Line::of(Padded bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  Line line{bytes, bytes.text.size() > max_line_bytes};
  if (line.text.ends_with('\r')) line.text.remove_suffix(1);
  if (line.text.starts_with(byte_order_mark)) line.text.remove_prefix(byte_order_mark.size());
  return line;
}

std::span<char> LineBuffer::space() {
  constexpr std::size_t smallest = 4 << 10;
  constexpr std::size_t ample = 256 << 10;
  const std::string_view rest(data_.get() + begin_, end_ - begin_);
  if (end_ == capacity_ && (capacity_ < ample || rest.size() > capacity_ / 2)) {
    capacity_ = std::max(smallest, 2 * capacity_);
    auto larger = std::make_unique<char[]>(capacity_ + Padded::padding);
    std::ranges::copy(rest, larger.get());
    data_ = std::move(larger);
  } else if (begin_ > 0) {
    std::ranges::copy(rest, data_.get());
  }
  searched_ -= std::exchange(begin_, 0);
  end_ = rest.size();
  return {data_.get() + end_, capacity_ - end_};
}

void LineBuffer::commit(std::size_t bytes) {
  end_ += bytes;
}

[[gnu::flatten]] std::optional<Line> LineBuffer::next() {
  const std::string_view data(data_.get(), end_);
  for (std::size_t newline = 0; (newline = data.find('\n', searched_)) != data.npos;) {
    const std::size_t begin = std::exchange(begin_, searched_ = newline + 1);
    if (!std::exchange(skipping_, false)) return Line::of({data.substr(begin, newline - begin)});
  }
  searched_ = end_;
  if (!skipping_ && end_ - begin_ <= max_line_bytes) return std::nullopt;
  const std::string_view start = data.substr(std::exchange(begin_, end_));
  if (std::exchange(skipping_, true)) return std::nullopt;
  return Line::of({start});
}

std::optional<Line> LineBuffer::last() {
  if (begin_ == end_) return std::nullopt;
  return Line::of({std::string_view(data_.get(), end_).substr(std::exchange(begin_, end_))});
}

}  // namespace clickodds
