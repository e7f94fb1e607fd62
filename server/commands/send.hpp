#pragma once

#include <string>

#include "server/commands/model_options.hpp"
#include "server/input/log_reader.hpp"
#include "server/send/link.hpp"

namespace clickodds {

struct SendOptions {
  InputOptions input;
  FeatureOptions features;  ///< The daemon's, so that a table is read as `train` would read it.
  Destination to;
  std::string token_file;  ///< Without one, the token is CLICKODDS_TOKEN.
  double retry_for = 60;   ///< In seconds, after a break.
  bool json = false;
};

/// Returns when the daemon has acknowledged every line.
void run_send(const SendOptions& options);

}  // namespace clickodds
