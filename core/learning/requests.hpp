#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

namespace clickodds {

/// What became of a document of lines.
struct Receipt {
  static constexpr std::size_t max_errors = 100;

  struct Error {
    std::uint64_t line;
    std::string message;
  };

  std::uint64_t accepted = 0;
  std::uint64_t rejected = 0;
  std::vector<Error> errors;  ///< The first ones.
};

/// A document that came with an idempotency key, and how far it has been handled.
struct KeyedRequest {
  std::uint64_t key = 0;   ///< The hash of the key,
  std::uint64_t body = 0;  ///< and of the document.
  std::uint64_t lines = 0;
  Receipt receipt;
};

/// The latest keyed requests, so that one which is sent again is learned once.
struct KeyedRequests {
  /// Past this, the oldest are forgotten. It holds 262,144 requests without errors.
  static constexpr std::uint64_t max_bytes = 32 << 20;

  std::map<std::uint64_t, KeyedRequest> by_key;
  std::deque<std::uint64_t> order;  ///< The keys, oldest first.
  std::uint64_t bytes = 0;

  /// Adds the request, or brings it up to date.
  void put(const KeyedRequest& request);
};

}  // namespace clickodds
