#include "proto/datasets/encoding.hpp"

#include <unicode/ucsdet.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/base/failure.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

/// Stands for what cannot be converted. It is neither UTF-8 nor a character of Windows-1252.
constexpr std::string_view unconvertible = "\x81";

void refuse_binary(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> signatures = {{
      {"PK\3\4", "a zip archive or an Excel workbook: unpack it, or save it as CSV"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook: save it as CSV"},
      {parquet_signature, "Parquet, which is read from its end: save it as a plain file first"},
      {"Obj\1", "Avro: export it as CSV or JSON lines"},
      {"BZh9", "compressed with bzip2: pipe it through bzcat"},
      {"\xFD\x37zXZ", "compressed with xz: pipe it through xzcat"},
  }};
  for (const auto& [signature, what] : signatures) {
    if (start.starts_with(signature)) throw Failure("the file is {}", what);
  }
}

/// The form of Unicode that ICU finds the text to be in, such as UTF-16LE, or nothing. ICU also
/// guesses at code pages, but by the letters of prose, and takes a table's Köln for Polish.
std::string unicode_form(std::string_view text) {
  constexpr std::int32_t more_than_a_guess = 30;
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), text.data(), static_cast<std::int32_t>(text.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** const matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    std::string name = ucsdet_getName(match, &status);
    if (name.starts_with("UTF-") && ucsdet_getConfidence(match, &status) >= more_than_a_guess) {
      return name;
    }
  }
  return {};
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;  // With no early exit, the loop is vectorized.
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

class TranscodedStream {
 public:
  TranscodedStream(ReadBytes read, const std::string& encoding)
      : read_(std::move(read)), transcoder_(encoding) {}

  std::size_t read(std::span<char> buffer) {
    while (unread_.empty()) {
      if (!refill()) return 0;
    }
    const std::size_t count = unread_.copy(buffer.data(), buffer.size());
    unread_.remove_prefix(count);
    return count;
  }

 private:
  bool refill() {
    constexpr std::size_t chunk = 64 << 10;
    const std::size_t kept = input_.size();
    input_.resize(kept + chunk);
    input_.resize(kept + read_(std::span(input_).subspan(kept)));
    if (input_.empty()) return false;
    output_.clear();
    if (input_.size() == kept) {  // It ends within a character.
      output_ = unconvertible;
      input_.clear();
    }
    input_.erase(0, input_.size() - transcoder_.convert(input_, output_).size());
    unread_ = output_;
    return true;
  }

  ReadBytes read_;
  Transcoder transcoder_;
  std::string input_;
  std::string output_;
  std::string_view unread_;
};

}  // namespace

Transcoder::Transcoder(const std::string& encoding)
    : converter_(iconv_open("UTF-8", encoding.c_str())),
      unit_(same_word(encoding.substr(0, 6), "UTF-16")   ? 2
            : same_word(encoding.substr(0, 6), "UTF-32") ? 4
                                                         : 1) {
  if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
    throw UsageError("the encoding {} is not known here; iconv -l lists those that are", encoding);
  }
}

Transcoder::~Transcoder() {
  iconv_close(converter_);
}

std::string_view Transcoder::convert(std::string_view text, std::string& out) {
  char* from = const_cast<char*>(text.data());  // iconv only reads it.
  std::size_t left = text.size();
  for (int error = 0; left > 0 && error != EINVAL;) {
    std::array<char, 4096> chunk;
    char* to = chunk.data();
    std::size_t room = chunk.size();
    error = iconv(converter_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) ? errno : 0;
    out.append(chunk.data(), to);
    if (error == EILSEQ) {
      out += unconvertible;
      const std::size_t skipped = std::min(unit_, left);
      from += skipped;
      left -= skipped;
    }
  }
  return {from, left};
}

std::string peek_bytes(ReadBytes& read, std::size_t count, std::optional<char> last) {
  std::string start;
  bool ended = false;  // A terminal would wait for more if it were asked again.
  while (start.size() < count && !ended && !(last && start.ends_with(*last))) {
    char byte = 0;
    ended = read({&byte, 1}) == 0;
    if (!ended) start += byte;
  }
  read = [unread = start, ended, rest = std::move(read)](std::span<char> buffer) mutable {
    if (unread.empty()) return ended ? 0 : rest(buffer);
    const std::size_t copied = unread.copy(buffer.data(), buffer.size());
    unread.erase(0, copied);
    return copied;
  };
  return start;
}

ReadBytes as_utf8(ReadBytes read, std::string encoding) {
  const std::string start = peek_bytes(read, 64, '\n');
  refuse_binary(start);
  if (encoding.empty()) {
    encoding = unicode_form(start);
    if (encoding.empty() || encoding == "UTF-8") return read;
  }
  return [stream = std::make_shared<TranscodedStream>(std::move(read), encoding)](
             std::span<char> buffer) { return stream->read(buffer); };
}

void SheetEncoding::settle(std::span<const std::string> lines) {
  if (settled_ || std::ranges::all_of(lines, is_ascii)) return;
  settled_ = true;
  // Line by line, because one damaged byte is enough for ICU to rule UTF-8 out of a short text.
  const auto shows_utf8 = [](const std::string& line) {
    return !is_ascii(line) && unicode_form(line) == "UTF-8";
  };
  if (std::ranges::any_of(lines, shows_utf8)) return;
  windows_1252_.emplace("WINDOWS-1252");
  remark_("the file is not UTF-8, and is read as Windows-1252; --encoding names another");
}

Verdict SheetEncoding::convert(std::string_view& line) {
  if (is_ascii(line)) return {};
  if (!settled_) settle(std::array{std::string(line)});
  if (!windows_1252_) return is_utf8(line) ? Verdict{} : invalid_utf8();
  if (is_utf8(line)) {
    return reject(Cause::encoding,
                  "the row is UTF-8, but an earlier one was not; name the file's encoding with "
                  "--encoding");
  }
  converted_.clear();
  windows_1252_->convert(line, converted_);
  line = converted_;
  return is_utf8(line) ? Verdict{} : invalid_utf8();
}

}  // namespace clickodds
