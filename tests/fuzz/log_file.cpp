// Any bytes as a log file, under a few sets of flags. Every row that is accepted must come back
// whole from the JSON line that `send` would make of it, however the bytes were split into reads.

#include <cstdlib>

#include "core/base/failure.hpp"
#include "proto/datasets/open_log.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/json_decoder.hpp"

namespace clickodds {
namespace {

std::string as_json_lines(std::string_view bytes, std::uint8_t flags, std::size_t read_size) {
  constexpr int formats = static_cast<int>(LogFormat::criteo) + 1;
  LogOptions options{.format = static_cast<LogFormat>((flags & 7) % formats),
                     .labels_unused = (flags & 8) != 0};
  if ((flags & 16) != 0) options.columns = {"label", "a", "n"};
  if ((flags & 32) != 0) options.positive = {"a"};
  if ((flags & 64) != 0) options.encoding = "UTF-16LE";
  ExpectedFields expected = ExpectedFields::of({.bucket = {"b"}, .numeric = {"n"}});
  expected.flatten = (flags & 128) != 0;
  Schema schema(options, expected);
  const auto read = [&](std::span<char> buffer) {
    const std::size_t count = bytes.copy(buffer.data(), std::min(read_size, buffer.size()));
    bytes.remove_prefix(count);
    return count;
  };

  std::string lines;
  try {
    const auto rows = open_log(read, schema, [](const std::string&) {});
    JsonDecoder decoder;
    for (Event event; rows->next();) {
      if (rows->decode(event, false)) continue;
      std::string line;
      append_json_line(line, event);
      Event again;
      if (decoder.decode_event(Padded::of(line), again) || again.kind != event.kind) std::abort();
      lines += line;
    }
  } catch (const Failure& failure) {
    lines += failure.what();
  }
  return lines;
}

}  // namespace
}  // namespace clickodds

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const std::string_view bytes(reinterpret_cast<const char*>(data) + 1, size - 1);
  using clickodds::as_json_lines;
  if (as_json_lines(bytes, data[0], size) != as_json_lines(bytes, data[0], 3)) std::abort();
  return 0;
}
