#include "proto/replication/feed.hpp"

#include <charconv>

namespace clickodds {

std::optional<FeedPlace> FeedPlace::parse(std::string_view text) {
  const auto read = [](std::string_view digits, std::uint64_t& number) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    return error == std::errc() && end == digits.end();
  };
  FeedPlace place;
  const std::size_t dot = text.find('.');
  const bool sound = dot != text.npos && read(text.substr(0, dot), place.publisher) &&
                     read(text.substr(dot + 1), place.serial);
  return sound ? std::optional(place) : std::nullopt;
}

std::string FeedPlace::text() const {
  return fmt::format("{}.{}", publisher, serial);
}

std::string feed_bytes(const WeightUpdate& update, FeedPlace place) {
  std::string bytes;
  write_pieces(
      {update.features ? Piece::Kind::snapshot : Piece::Kind::delta, place.publisher, place.serial,
       update.version},
      Piece::max_bytes, [&](const ByteSink& sink) { write_update(update, sink); },
      [&](std::string_view record) { Writer{bytes}(record); });
  bytes.shrink_to_fit();
  return bytes;
}

std::optional<Piece> take_piece(std::string_view& bytes) {
  constexpr std::size_t prefix = sizeof(std::uint64_t);
  if (bytes.size() < prefix) return std::nullopt;
  const auto size = Reader(bytes).take<std::uint64_t>();
  if (size > 2 * Piece::max_bytes) throw Damage("the reply is not a feed of updates");
  if (bytes.size() < prefix + size) return std::nullopt;
  const Piece piece = read_piece(bytes.substr(prefix, size));
  bytes.remove_prefix(prefix + size);
  return piece;
}

}  // namespace clickodds
