#pragma once

#include "core/aggregates/table_builder.hpp"
#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// Adds the cells of one file, in any layout that TableHeader knows, with commas, tabs or
/// semicolons. An empty file has none. Throws Failure, naming the line, for any flaw: a table
/// with a cell skipped would contradict the others.
void read_tables(ReadBytes read, TableBuilder& builder);

}  // namespace clickodds
