#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/formats/model_topic.hpp"

// What `GET /v1/updates` carries: the records of a model topic, each after its size in 8 bytes.

namespace clickodds {

/// The last update that a follower has. In a URL it is `PUBLISHER.SERIAL`.
struct FeedPlace {
  std::uint64_t publisher = 0;
  std::uint64_t serial = 0;

  static std::optional<FeedPlace> parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

std::string feed_bytes(const WeightUpdate& update, FeedPlace place);

/// Takes the first piece off `bytes`, once all of it is there. Throws Damage.
std::optional<Piece> take_piece(std::string_view& bytes);

}  // namespace clickodds
