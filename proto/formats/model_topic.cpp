#include "proto/formats/model_topic.hpp"

#include <cmath>

#include "proto/formats/model_layout.hpp"
#include "proto/formats/v1.hpp"

namespace clickodds {

template <>
inline constexpr std::optional last_stored<Piece::Kind> = Piece::Kind::state;

void transfer(auto& io, Is<Piece> auto& p) {
  io(p.kind, p.publisher, p.serial, p.version, p.index, p.last);
}

void list_sections(auto& section, Is<WeightUpdate> auto& u) {
  using enum Need;
  section.when(u.features.has_value(), "settings", required, u.features);
  section.when(u.fields.has_value(), "fields", optional, u.fields);
  section("head", required, u.time, u.version, u.r, u.warm, u.mix, u.restarts, u.bounded,
          u.bias_variance);
  section("weights", required, u.field_table, u.indexes, u.slots, u.ranges);
  section.when(u.interactions.has_value(), "interactions", required, u.interactions);
}

namespace {

std::string piece_header(const Piece& piece) {
  std::string header = topic_format.header();
  Writer{header}(piece);
  return header;
}

}  // namespace

void write_pieces(Piece piece, std::size_t max_bytes,
                  const std::function<void(const ByteSink&)>& fill,
                  const std::function<void(std::string_view record)>& send) {
  std::string body;
  const auto send_body = [&](bool last) {
    piece.last = last;
    send(piece_header(piece) + body);
    body.clear();
    ++piece.index;
  };
  fill([&](std::string_view bytes) {
    while (!bytes.empty()) {
      if (body.size() == max_bytes) send_body(false);
      const std::string_view part = bytes.substr(0, max_bytes - body.size());
      body += part;
      bytes.remove_prefix(part.size());
    }
  });
  send_body(true);
}

Piece read_piece(std::string_view record) {
  topic_format.version_in(record);
  auto piece = Reader(record.substr(topic_format.size())).take<Piece>();
  piece.bytes = record.substr(piece_header(piece).size());
  return piece;
}

void write_update(const WeightUpdate& update, const ByteSink& sink) {
  write_framed(weights_format, sink, [&](Writer& out) {
    write_sections(out, [&](SectionWriter& section) { list_sections(section, update); });
  });
}

WeightUpdate UpdateReader::read(std::string_view bytes) {
  WeightUpdate update;
  std::optional<four_lanes::Update> old;
  read_framed(weights_format, source_of(bytes), [&](Reader& in, std::uint32_t version) {
    if (version <= 2) {
      update =
          version == 1 ? v1::read_update(in, old.emplace()) : v2::read_update(in, old.emplace());
    } else {
      read_sections(in, [&](SectionReader& section) { list_sections(section, update); });
    }
    in.require(update.r >= 1, "an impossible r");
  });
  if (update.features) {
    try {
      update.features->validate();
    } catch (const UsageError& error) {
      throw Damage("it has impossible settings: {}", error.what());
    }
    old_weights_ = {};
    old_settings_ = old ? update.features : std::nullopt;
  }
  if (old) fold(*old, update);
  if (update.features && !update.fits(*update.features))
    throw Damage("it has weights that do not fit its settings");
  return update;
}

void UpdateReader::fold(const four_lanes::Update& old, WeightUpdate& update) {
  if (!old_settings_) throw Damage("it has a delta without a snapshot before it");
  old.apply_to(old_weights_, old_settings_->bits);
  four_lanes::fold(old_weights_, *old_settings_, update);
}

}  // namespace clickodds
