#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "proto/datasets/log_options.hpp"
#include "proto/datasets/sheet.hpp"
#include "proto/events/line_buffer.hpp"

namespace clickodds {

/// The lines of a log. Unlike a LineBuffer it pulls its bytes and can look ahead, which detecting
/// a format and reading a cell with line breaks both need. Views expire at the next `look`.
class LineSource {
 public:
  explicit LineSource(ReadBytes read) : read_(std::move(read)) {}

  /// The line that starts `offset` bytes ahead, with its ending. Empty at the end of the stream.
  /// A line over `max_line_bytes` loses its middle but stays over the limit.
  std::string_view look(std::size_t offset = 0);

  /// The first `size` bytes ahead, which must have been looked at.
  [[nodiscard]] std::string_view ahead(std::size_t size) const {
    return {data_.data() + begin_, size};
  }

  void advance(std::size_t bytes, std::size_t lines) {
    begin_ += bytes;
    line_number_ += lines;
  }

  /// Advances over the next line that is not blank, and returns it. Empty at the end of the stream.
  Row take_row();

  /// Undoes the last `advance` over one line. There must have been no `look` since.
  void retreat(std::size_t bytes) {
    begin_ -= bytes;
    --line_number_;
  }

  /// Of the first line ahead, from 1.
  [[nodiscard]] std::uint64_t line_number() const { return line_number_; }

 private:
  bool fill();
  void settle_line_ending();

  ReadBytes read_;
  std::vector<char> data_ = std::vector<char>((256 << 10) + Padded::padding);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t line_number_ = 1;
  char ending_ = 0;  ///< LF or CR, once the first line has shown which.
  bool ended_ = false;
};

/// What `look` returned, less its ending and any byte order mark.
inline Line content_of(std::string_view raw) {
  if (raw.ends_with('\n')) raw.remove_suffix(1);
  return Line::of({raw});
}

inline Row LineSource::take_row() {
  for (;;) {
    const Row row{look(), line_number_};
    advance(row.raw.size(), 1);
    if (row.raw.empty() || !content_of(row.raw).blank()) return row;
  }
}

}  // namespace clickodds
