#pragma once

#include <string>

#include "server/engine/ingest.hpp"
#include "server/net/port.hpp"
#include "server/net/tokens.hpp"

namespace clickodds {

/// The protocol of the events port, for the loop that comes with `ingest`. docs/protocol.md
/// describes it. The arguments must outlive that loop's thread.
Protocol events_protocol(Ingest& ingest, const Tokens& tokens, PortCounts& counts);

/// For a daemon that takes no events over TCP, and tells each client why.
Protocol refusing_protocol(const std::string& reason, PortCounts& counts);

}  // namespace clickodds
