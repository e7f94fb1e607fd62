#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"

namespace clickodds {

/// Reads `site=news.example&hour=14` as a term for each pair. A name may repeat. The terms' views
/// point into `text`, which is overwritten.
Verdict decode_query_string(std::string_view query, std::string& text, std::vector<Term>& terms);

}  // namespace clickodds
