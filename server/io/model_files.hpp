#pragma once

#include <memory>
#include <string>

#include "proto/formats/model_file.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {

/// Throws a Failure that names the file and what is wrong with it.
State load_model(const std::string& path, Spools spools = {},
                 Contents contents = Contents::everything);

/// Writes the state and commits the file.
void save_model(const State& state, OutputFile& out);

/// Tells one model file from another. Empty for a pipe, which can be read only once.
std::optional<std::uint64_t> model_checksum(const std::string& path);

}  // namespace clickodds
