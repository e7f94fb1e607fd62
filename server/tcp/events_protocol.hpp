#pragma once

#include <deque>
#include <string>

#include "server/engine/ingest.hpp"
#include "server/net/port.hpp"
#include "server/net/tokens.hpp"

namespace clickodds {

/// The protocol of the events port, for the loops of the `ingests`, in their order.
/// docs/protocol.md describes it. The arguments must outlive those loops' threads.
Protocol events_protocol(std::deque<Ingest>& ingests, const Tokens& tokens, PortCounts& counts);

/// For a daemon that takes no events over TCP, and tells each client why.
Protocol refusing_protocol(const std::string& reason, PortCounts& counts);

}  // namespace clickodds
