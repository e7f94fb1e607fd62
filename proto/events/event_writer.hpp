#pragma once

#include <string>
#include <string_view>

#include "core/features/event.hpp"

namespace clickodds {

/// Appends valid UTF-8 as a JSON string.
void append_json_string(std::string& out, std::string_view text);

/// Appends a JSON line, with its newline, that decodes to an equal event.
void append_json_line(std::string& out, const Event& event);

}  // namespace clickodds
