#include "core/learning/requests.hpp"

namespace clickodds {
namespace {

/// About what it takes in memory. It is saved, so it must not depend on the compiler's sizes.
std::uint64_t bytes_of_request(const KeyedRequest& request) {
  std::uint64_t bytes = 128;
  for (const Receipt::Error& error : request.receipt.errors) bytes += 64 + error.message.size();
  return bytes;
}

}  // namespace

void KeyedRequests::put(const KeyedRequest& request) {
  const auto [entry, added] = by_key.try_emplace(request.key);
  if (added) order.push_back(request.key);
  bytes += bytes_of_request(request) - (added ? 0 : bytes_of_request(entry->second));
  entry->second = request;
  for (; bytes > max_bytes && !order.empty(); order.pop_front()) {
    if (const auto oldest = by_key.extract(order.front()))
      bytes -= bytes_of_request(oldest.mapped());
  }
}

}  // namespace clickodds
