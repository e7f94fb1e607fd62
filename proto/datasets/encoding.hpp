#pragma once

#include <iconv.h>

#include <string>
#include <string_view>

#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Converts text to UTF-8.
class Transcoder {
 public:
  /// Throws UsageError for an encoding that iconv does not know.
  explicit Transcoder(const std::string& encoding);
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder();

  /// Appends the whole characters of `text` to `out`, and returns the bytes that are left over.
  /// What cannot be converted comes out as invalid UTF-8, so that only its own row is rejected.
  std::string_view convert(std::string_view text, std::string& out);

 private:
  iconv_t converter_;
  std::size_t unit_;  ///< Bytes in a code unit.
};

/// Reads enough of a stream to see its first `count` bytes, and puts them back.
std::string peek_bytes(ReadBytes& read, std::size_t count);

/// The stream in UTF-8. Without an `encoding`, UTF-16 and UTF-32 are recognized and all else is
/// passed on as it is. Throws Failure for well-known binary formats.
ReadBytes as_utf8(ReadBytes read, std::string encoding);

}  // namespace clickodds
