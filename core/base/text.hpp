#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clickodds {

/// The number that the whole of `text` spells. `inf`, `nan` and `1e400` count, and come back
/// non-finite, so that a caller can refuse them instead of taking them for words.
std::optional<double> parse_number(std::string_view text);

/// Client text made safe for a message or a log line: short, valid UTF-8, no control characters.
std::string excerpt(std::string_view text);

}  // namespace clickodds
