// Whatever reads as count tables must be checked, written and read again without a crash.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "core/aggregates/consistency.hpp"
#include "core/base/failure.hpp"
#include "proto/datasets/table_writer.hpp"
#include "tests/unit/table_texts.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    clickodds::TableOptions options{.noisy = size % 2 != 0};
    if (size % 3 == 0) options.ignored = {"a"};
    const auto tables = clickodds::tables_in({bytes}, size, options);
    clickodds::check_consistency(tables, options.noisy ? 17 : 0);
    std::string text;
    clickodds::write_tables(tables, [&](std::string_view piece) { text += piece; });
    if (clickodds::tables_in({text}, text.size()).listed_cells() > tables.listed_cells())
      std::abort();
  } catch (const clickodds::Failure&) {
    return 0;
  }
  return 0;
}
