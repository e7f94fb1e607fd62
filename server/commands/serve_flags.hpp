#pragma once

#include <CLI/CLI.hpp>

#include "server/app/daemon.hpp"

namespace clickodds {

/// The flags that `serve` and `demo` share. The options must outlive the command.
void add_serve_flags(CLI::App& command, ServeOptions& options);

// Those that `join` has too.
void add_access_flags(CLI::App& command, ServeOptions& options);
void add_kafka_client_flags(CLI::App& command, KafkaOptions& options);

inline constexpr const char* default_data_dir = "clickodds-data";

enum class Traffic : std::uint8_t { real, generated };

/// `fill_in_flags`, after which it settles where the state is kept.
void fill_in_serve_flags(CLI::App& command, ServeOptions& options, Traffic traffic);

}  // namespace clickodds
