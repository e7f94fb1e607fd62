#pragma once

#include "server/http/exchange.hpp"

namespace clickodds {

/// The status page, as one document. It holds no data, so anyone may load it; its script then calls
/// the API with the token that the reader gives.
Route status_page_route();

}  // namespace clickodds
