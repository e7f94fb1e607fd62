#pragma once

#include <string_view>
#include <vector>

#include "core/base/text_store.hpp"

namespace clickodds {

/// Reads a flat list in any of these forms, and says whether the text is one:
///
///     ['cars', 'new york']    Python, and so pandas; also JSON and ClickHouse
///     ['cars' 'new york']     NumPy, which also has [ 1 20] and [1.  2.5]
///     [cars, new york]        DuckDB and Spark
///     {cars,"new york"}       PostgreSQL
///
/// It adds the items, but for nulls. They lie in the text, or in `store` if they had escapes.
bool read_printed_list(std::string_view text, TextStore& store,
                       std::vector<std::string_view>& items);

}  // namespace clickodds
