#pragma once

#include "server/app/daemon.hpp"
#include "server/workers/workbench.hpp"

namespace clickodds {

/// The whole of `join`: a worker, with a daemon's probes, stats and verdict. Of `serving`, it uses
/// the settings for HTTP and for Kafka's client. It works until SIGTERM or SIGINT. Throws Failure.
void run_join_service(const JoinSettings& settings, const ServeOptions& serving);

}  // namespace clickodds
