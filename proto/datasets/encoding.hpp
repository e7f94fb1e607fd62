#pragma once

#include <unicode/ucnv.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/rejection.hpp"
#include "proto/datasets/log_options.hpp"
#include "proto/datasets/remarks.hpp"

namespace clickodds {

inline constexpr std::string_view parquet_signature = "PAR1\x15";

/// Converts text to UTF-8.
class Transcoder {
 public:
  /// Throws UsageError for an encoding that ICU does not know.
  explicit Transcoder(const std::string& encoding);

  /// Appends `text` to `out`, but for a last character that goes on in the next call's. What cannot
  /// be converted comes out as invalid UTF-8, so that only its own row is rejected.
  void convert(std::string_view text, bool ends, std::string& out);

 private:
  icu::LocalUConverterPointer converter_;
  std::u16string units_;
};

/// Reads a stream's first `count` bytes, or fewer if `last` is among them, and puts them back.
std::string peek_bytes(ReadBytes& read, std::size_t count, std::optional<char> last = {});

/// The encoding that the whole stream must be converted from: the `named` one, or else UTF-16 or
/// UTF-32 if ICU finds its first line to be in one of those, or else none. Throws Failure for
/// well-known binary formats.
std::string stream_encoding(ReadBytes& read, const std::string& named);

/// The stream, converted from its `stream_encoding` if it has one.
ReadBytes as_utf8(ReadBytes read, const std::string& named);

/// The code page of a sheet that is not Unicode. ASCII shows none, so the first lines that have
/// more decide, once for the whole file.
class SheetEncoding {
 public:
  /// `converted` says that the whole stream is converted, so that the lines come in UTF-8.
  SheetEncoding(bool converted, Remark remark) : remark_(std::move(remark)), settled_(converted) {}

  /// Throws Failure if the lines leave the encoding open.
  void settle(std::span<const std::string> lines);

  /// Puts a line in UTF-8, which lasts until the next call. Rejects one in another encoding.
  Verdict convert(std::string_view& line);

 private:
  Remark remark_;
  bool settled_;
  std::optional<Transcoder> code_page_;
  std::string converted_;
};

}  // namespace clickodds
