#pragma once

#include <span>

#include "server/http/router.hpp"
#include "server/net/port.hpp"

namespace clickodds {

/// HTTP/1.1, with a router for each of the port's loops. The arguments must outlive the loops.
Protocol http_protocol(std::span<const Router> routers, MemoryBudget& budget);

}  // namespace clickodds
