// Whatever reads as count tables must be checked, written and read again without a crash.

#include <cstdint>
#include <cstdlib>
#include <string>

#include "core/aggregates/consistency.hpp"
#include "core/base/failure.hpp"
#include "proto/datasets/table_reader.hpp"
#include "proto/datasets/table_writer.hpp"

namespace {

clickodds::CountTables parse_tables(std::string_view rest) {
  clickodds::TableBuilder builder;
  const auto read = [&](std::span<char> buffer) {
    const std::size_t size = rest.copy(buffer.data(), buffer.size());
    rest.remove_prefix(size);
    return size;
  };
  clickodds::read_tables(read, builder);
  return std::move(builder).finish();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const auto tables = parse_tables({reinterpret_cast<const char*>(data), size});
    clickodds::check_consistency(tables, size % 2 == 0 ? 0 : 17);
    std::string text;
    clickodds::write_tables(tables, [&](std::string_view piece) { text += piece; });
    if (parse_tables(text).listed_cells() > tables.listed_cells()) std::abort();
  } catch (const clickodds::Failure&) {
    return 0;
  }
  return 0;
}
