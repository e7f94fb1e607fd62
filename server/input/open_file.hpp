#pragma once

#include <functional>
#include <memory>
#include <string>

#include "proto/datasets/open_log.hpp"
#include "proto/datasets/sheet_reader.hpp"
#include "server/input/input_file.hpp"

namespace clickodds {

/// The rows of a file, in whatever format it has. The arguments must outlive them.
inline std::unique_ptr<RowReader> rows_of(InputFile& file, Schema& schema, const Remark& remark,
                                          const std::function<void()>& while_waiting = {}) {
  auto parquet = file.as_parquet();
  return parquet ? std::make_unique<SheetReader>(std::move(parquet), schema, remark)
                 : open_log(file.content(while_waiting), schema, remark);
}

}  // namespace clickodds
