#include "proto/datasets/line_source.hpp"

#include <algorithm>

namespace clickodds {

std::string_view LineSource::look(std::size_t offset) {
  for (std::size_t searched = 0;;) {
    const std::string_view rest = ahead(end_ - begin_).substr(offset);
    const std::size_t newline = rest.find('\n', searched);
    if (newline != rest.npos) return rest.substr(0, newline + 1);
    constexpr std::size_t kept_of_long_line = max_line_bytes + 1;
    searched = std::min(rest.size(), kept_of_long_line);
    end_ -= rest.size() - searched;
    if (ended_) return rest.substr(0, searched);
    if (fill()) searched = 0;
  }
}

/// Reads more. Returns true if that changed bytes which were already there.
bool LineSource::fill() {
  if (begin_ > 0) std::copy(&data_[begin_], &data_[end_], data_.data());
  end_ -= std::exchange(begin_, 0);
  if (end_ > data_.size() / 2) data_.resize(2 * data_.size());
  const std::span space = std::span(data_).first(data_.size() - Padded::padding).subspan(end_);
  const std::span fresh = space.first(read_(space));
  ended_ = fresh.empty();
  end_ += fresh.size();

  if (ending_ == '\r') std::ranges::replace(fresh, '\r', '\n');
  if (ending_ != 0) return false;
  settle_line_ending();
  return ending_ == '\r';
}

/// Lines end in CR, as Excel for Mac can still save them, if the first does and no LF follows it.
void LineSource::settle_line_ending() {
  const std::string_view text = ahead(end_);
  const std::size_t first = text.find_first_of("\r\n");
  const std::size_t after = text.find_first_not_of('\r', first);
  if (first == text.npos || (after == text.npos && !ended_)) return;
  ending_ = after != text.npos && text[after] == '\n' ? '\n' : '\r';
  if (ending_ == '\r') std::replace(data_.data(), &data_[end_], '\r', '\n');
}

}  // namespace clickodds
