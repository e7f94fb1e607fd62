#include "proto/formats/sections.hpp"

#include <utility>

#include "core/base/text.hpp"

namespace clickodds {

void SectionWriter::write(std::string_view name, Need need,
                          const std::function<void(Writer&)>& fill) {
  constexpr std::size_t chunk_bytes = 64 << 10;  // Copied on while it is still in the cache.
  out_(name, need == Need::required);
  chunk_.clear();
  Writer section(chunk_, chunk_bytes, [this](std::string_view full) { out_(full); });
  fill(section);
  if (!chunk_.empty()) out_(chunk_);
  out_(std::string_view());
}

void SectionWriter::nest(std::string_view name, Need need,
                         const std::function<void(SectionWriter&)>& list) {
  write(name, need, [&](Writer& out) { write_sections(out, list); });
}

void write_sections(Writer& out, const std::function<void(SectionWriter&)>& list) {
  SectionWriter sections(out);
  list(sections);
  out(std::string_view());
}

void read_sections(Reader& in, const std::function<void(SectionReader&)>& list) {
  std::string chunk;
  for (std::string name; !(name = in.take<std::string>()).empty();) {
    const bool required = in.take<bool>();
    Reader contents({}, [&, ended = false]() mutable -> std::string_view {
      if (!ended) in(chunk);
      ended = chunk.empty();
      return chunk;
    });
    contents.version = in.version;
    SectionReader section(name, contents);
    list(section);
    if (section.known()) {
      contents.expect_end();
    } else if (required) {
      throw TooNew("it has the section \"{}\", which needs a later release", excerpt(name));
    }
    contents.skip_to_end();
  }
}

}  // namespace clickodds
