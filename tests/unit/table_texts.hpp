#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "proto/datasets/csv_sheet.hpp"
#include "proto/datasets/table_reader.hpp"

namespace clickodds {

/// Reads each text as a file of count tables, so many bytes at a time.
inline CountTables tables_in(const std::vector<std::string_view>& files, std::size_t piece,
                             const TableOptions& options = {}) {
  const Remark unheard = [](const std::string&) {};
  TableReader reader(options, unheard);
  for (std::string_view rest : files) {
    const auto read = [&](std::span<char> buffer) {
      const std::size_t size = rest.copy(buffer.data(), std::min(piece, buffer.size()));
      rest.remove_prefix(size);
      return size;
    };
    CsvSheet sheet(LineSource(as_utf8(read, {})), {}, reader.familiar(), unheard);
    reader.read(sheet, "file");
  }
  return std::move(reader).tables();
}

}  // namespace clickodds
