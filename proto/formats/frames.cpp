#include "proto/formats/frames.hpp"

#include "core/base/hash.hpp"

namespace clickodds {
namespace {

constexpr std::size_t max_frame_bytes = 1 << 20;
constexpr std::size_t frame_header_bytes = sizeof(std::uint32_t) + sizeof(std::uint64_t);

}  // namespace

std::string Format::header() const {
  std::string bytes(magic);
  Writer{bytes}(version);
  return bytes;
}

std::uint32_t Format::version_in(std::string_view header) const {
  const std::string_view name = magic.substr(0, magic.find('\n'));
  if (!header.starts_with(magic)) throw Damage("it is not a {}", name);
  const auto found = Reader(header.substr(magic.size())).take<std::uint32_t>();
  if (found == 0) throw Damage("it has no format version");
  if (found <= version) return found;
  throw TooNew("it is a {} of format version {}, and this release reads up to version {}", name,
               found, version);
}

void write_framed(const Format& format, const ByteSink& sink,
                  const std::function<void(Writer&)>& fill) {
  sink(format.header());
  std::uint64_t checksum = format.version;
  const auto write_frame = [&](std::string_view payload) {
    checksum = hash_text(payload, checksum);
    std::string header;
    Writer{header}(static_cast<std::uint32_t>(payload.size()), checksum);
    sink(header);
    sink(payload);
  };
  std::string payload;
  Writer writer(payload, max_frame_bytes, write_frame);
  fill(writer);
  if (!payload.empty()) write_frame(payload);
  write_frame({});
}

void read_framed(const Format& format, const ByteSource& source,
                 const std::function<void(Reader&, std::uint32_t version)>& take) {
  std::string buffer;
  std::uint64_t offset = 0;
  const auto read = [&](std::size_t size) -> std::string_view {
    buffer.resize(size);
    buffer.resize(source(buffer));
    offset += buffer.size();
    return buffer;
  };
  const std::uint32_t version = format.version_in(read(format.size()));

  std::uint64_t checksum = version;
  Reader reader({}, [&] {
    const std::uint64_t start = offset;
    Reader header(read(frame_header_bytes));
    const auto size = header.take<std::uint32_t>();
    const auto expected = header.take<std::uint64_t>();
    const std::string_view payload = read(std::min<std::size_t>(size, max_frame_bytes));
    if (payload.size() < size) throw Damage("it ends early");
    checksum = hash_text(payload, checksum);
    if (checksum != expected) throw Damage("the checksum of the frame at byte {} is wrong", start);
    return payload;
  });
  reader.version = version;
  take(reader, version);
  reader.expect_end();
  reader.require(read(1).empty(), "bytes after its end");
}

ByteSource source_of(std::string_view bytes) {
  return [bytes](std::span<char> out) mutable {
    const std::size_t size = bytes.copy(out.data(), out.size());
    bytes.remove_prefix(size);
    return size;
  };
}

}  // namespace clickodds
