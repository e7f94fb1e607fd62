#include "proto/datasets/encoding.hpp"

#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "core/base/failure.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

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

/// ICU's confidence, from 1 to 100, in each encoding that the text could be in.
std::map<std::string, int> detect_encodings(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), text.data(), static_cast<std::int32_t>(text.size()), &status);
  std::int32_t count = 0;
  const UCharsetMatch** const matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  std::map<std::string, int> confidences;
  for (const UCharsetMatch* match : std::span(matches, count)) {
    confidences.emplace(ucsdet_getName(match, &status), ucsdet_getConfidence(match, &status));
  }
  return confidences;
}

/// The one of `names` that ICU finds likeliest, or nothing if that would be a mere guess.
std::string likeliest(std::string_view text, std::initializer_list<std::string> names) {
  constexpr int more_than_a_guess = 30;
  std::map<std::string, int> found = detect_encodings(text);
  const std::string best = std::ranges::max(names, {}, [&](auto& name) { return found[name]; });
  return found[best] >= more_than_a_guess ? best : "";
}

/// The code page of lines that are not UTF-8, or nothing if they leave it open. ICU tells those of
/// single bytes apart by the letters of prose, and takes a table's Köln for Polish. So text in
/// which accents stand among plain letters is Windows-1252, as Excel saves it in the West.
std::string code_page_of(std::string_view text) {
  std::string found =
      likeliest(text, {"UTF-8", "Shift_JIS", "GB18030", "Big5", "EUC-JP", "EUC-KR"});
  if (!found.empty()) return found;
  const auto is_high = [](char c) { return static_cast<unsigned char>(c) >= 0x80; };
  if (std::ranges::search_n(text, 3, true, {}, is_high).empty()) return "Windows-1252";
  // ICU is sure only of prose. But the bytes that start kana and common kanji are no letters in
  // the others.
  const auto starts_kanji = [](char c) { return c >= '\x82' && c <= '\x98'; };
  const bool japanese =
      4 * std::ranges::count_if(text, starts_kanji) > std::ranges::count_if(text, is_high);
  return japanese && detect_encodings(text).contains("Shift_JIS") ? "Shift_JIS" : "";
}

bool is_ascii(std::string_view text) {
  unsigned char bits = 0;  // With no early exit, the loop is vectorized.
  for (const char c : text) bits |= static_cast<unsigned char>(c);
  return bits < 0x80;
}

}  // namespace

Transcoder::Transcoder(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  converter_.adoptInstead(ucnv_open(encoding.c_str(), &status));
  ucnv_setToUCallBack(converter_.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  if (U_FAILURE(status)) {
    throw UsageError("the encoding {} is not known; give a name such as windows-1251", encoding);
  }
}

void Transcoder::convert(std::string_view text, bool ends, std::string& out) {
  constexpr std::size_t most_held_over = 32;
  units_.resize(2 * text.size() + most_held_over);
  const char* from = text.data();
  for (bool stopped = true; stopped;) {
    UErrorCode status = U_ZERO_ERROR;
    char16_t* to = units_.data();
    ucnv_toUnicode(converter_.getAlias(), &to, to + units_.size(), &from, text.data() + text.size(),
                   nullptr, static_cast<UBool>(ends), &status);
    icu::UnicodeString(0, units_.data(), static_cast<std::int32_t>(to - units_.data()))
        .toUTF8String(out);
    stopped = U_FAILURE(status) && status != U_ILLEGAL_ARGUMENT_ERROR;
    if (stopped) out += '\xFF';
  }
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

std::string stream_encoding(ReadBytes& read, const std::string& named) {
  const std::string start = peek_bytes(read, 64, '\n');
  refuse_binary(start);
  return named.empty() ? likeliest(start, {"UTF-32LE", "UTF-32BE", "UTF-16LE", "UTF-16BE"}) : named;
}

ReadBytes as_utf8(ReadBytes read, const std::string& named) {
  const std::string encoding = stream_encoding(read, named);
  if (encoding.empty()) return read;
  return [rest = std::move(read), transcoder = std::make_shared<Transcoder>(encoding),
          text = std::string(), taken = std::size_t{0},
          ended = false](std::span<char> buffer) mutable {
    while (taken == text.size() && !ended) {
      std::array<char, 64 << 10> bytes;
      const std::size_t count = rest(bytes);
      ended = count == 0;
      text.clear();
      taken = 0;
      transcoder->convert({bytes.data(), count}, ended, text);
    }
    const std::size_t copied = text.copy(buffer.data(), buffer.size(), taken);
    taken += copied;
    return copied;
  };
}

void SheetEncoding::settle(std::span<const std::string> lines) {
  if (settled_ || std::ranges::all_of(lines, is_ascii)) return;
  settled_ = true;
  std::string sample;
  // ICU's confidence grows with the length of a text, so a short one is shown several times.
  for (std::size_t i = 0; i < lines.size() || sample.size() < 4096; ++i) {
    const std::string& line = lines[i % lines.size()];
    if (is_ascii(line)) continue;
    if (is_utf8(line)) return;
    sample += line + '\n';
  }
  const std::string encoding = code_page_of(sample);
  if (encoding == "UTF-8") return;
  if (encoding.empty()) {
    throw Failure("the file is not UTF-8: name its encoding, as in --encoding windows-1251");
  }
  code_page_.emplace(encoding);
  remark_(
      fmt::format("the file is not UTF-8, and is read as {}; --encoding names another", encoding));
}

Verdict SheetEncoding::convert(std::string_view& line) {
  if (is_ascii(line)) return {};
  if (!settled_) settle(std::array{std::string(line)});
  if (!code_page_) return is_utf8(line) ? Verdict{} : invalid_utf8();
  if (is_utf8(line)) {
    return reject(Cause::encoding,
                  "the row is UTF-8, but an earlier one was not; name the file's encoding with "
                  "--encoding");
  }
  converted_.clear();
  code_page_->convert(line, true, converted_);
  line = converted_;
  return is_utf8(line) ? Verdict{} : invalid_utf8();
}

}  // namespace clickodds
