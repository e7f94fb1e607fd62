#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "proto/formats/archive.hpp"

namespace clickodds {

using ByteSink = std::function<void(std::string_view)>;
/// Fills the span, and returns how much of it there were bytes for.
using ByteSource = std::function<std::size_t(std::span<char>)>;

/// What a file starts with.
struct Format {
  std::string_view magic;
  std::uint32_t version;  ///< The one that is written. All earlier ones are read.

  [[nodiscard]] std::size_t size() const { return magic.size() + sizeof version; }
  [[nodiscard]] std::string header() const;
  /// Throws Damage unless `header` is this format's, and TooNew for a later version.
  std::uint32_t version_in(std::string_view header) const;  // NOLINT(*-nodiscard)
};

/// Writes the format's header, then what `fill` writes, in frames with chained checksums.
void write_framed(const Format& format, const ByteSink& sink,
                  const std::function<void(Writer&)>& fill);

/// The reverse. `take` sees only bytes whose checksum has been verified. Throws Damage.
void read_framed(const Format& format, const ByteSource& source,
                 const std::function<void(Reader&, std::uint32_t version)>& take);

/// The source expires with `bytes`.
ByteSource source_of(std::string_view bytes);

}  // namespace clickodds
