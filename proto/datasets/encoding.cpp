#include "proto/datasets/encoding.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/base/failure.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {
namespace {

using namespace std::string_view_literals;

/// Stands for what cannot be converted. It is neither UTF-8 nor a character of Windows-1252.
constexpr std::string_view unconvertible = "\x81";

void refuse_binary(std::string_view start) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 6> signatures = {{
      {"PK\3\4", "a zip archive or an Excel workbook: unpack it, or save it as CSV"},
      {"\xD0\xCF\x11\xE0", "an Excel workbook: save it as CSV"},
      {"PAR1\x15", "Parquet: export it as CSV or JSON lines"},
      {"Obj\1", "Avro: export it as CSV or JSON lines"},
      {"BZh9", "compressed with bzip2: pipe it through bzcat"},
      {"\xFD\x37zXZ", "compressed with xz: pipe it through xzcat"},
  }};
  for (const auto& [signature, what] : signatures) {
    if (start.starts_with(signature)) throw Failure("the file is {}", what);
  }
}

/// By the byte order mark, or else by the zeros beside the first two characters.
std::string wide_encoding(std::string_view start) {
  if (start.starts_with("\xFF\xFE\0\0"sv)) return "UTF-32LE";
  if (start.starts_with("\0\0\xFE\xFF"sv)) return "UTF-32BE";
  if (start.starts_with("\xFF\xFE")) return "UTF-16LE";
  if (start.starts_with("\xFE\xFF")) return "UTF-16BE";
  if (start.size() < 4) return {};
  if (start[0] != 0 && start[1] == 0 && start[3] == 0) return "UTF-16LE";
  if (start[1] != 0 && start[0] == 0 && start[2] == 0) return "UTF-16BE";
  return {};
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

std::string peek_bytes(ReadBytes& read, std::size_t count) {
  std::string start(count, '\0');
  std::size_t size = 0;
  for (std::size_t got = 1; got > 0 && size < count; size += got) {
    got = read(std::span(start).subspan(size));
  }
  start.resize(size);
  const bool ended = size < count;  // A terminal would wait for more if it were asked again.
  read = [unread = start, ended, rest = std::move(read)](std::span<char> buffer) mutable {
    if (unread.empty()) return ended ? 0 : rest(buffer);
    const std::size_t copied = unread.copy(buffer.data(), buffer.size());
    unread.erase(0, copied);
    return copied;
  };
  return start;
}

ReadBytes as_utf8(ReadBytes read, std::string encoding) {
  const std::string start = peek_bytes(read, 5);
  refuse_binary(start);
  if (encoding.empty()) encoding = wide_encoding(start);
  if (encoding.empty()) return read;
  return [stream = std::make_shared<TranscodedStream>(std::move(read), encoding)](
             std::span<char> buffer) { return stream->read(buffer); };
}

}  // namespace clickodds
