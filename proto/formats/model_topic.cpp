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
  section.when(!u.name.empty(), "name", required, u.name);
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

void read_update_sections(Reader& in, WeightUpdate& update) {
  read_sections(in, [&](SectionReader& section) {
    list_sections(section, update);
    Reader* const nested = section.open(named_model_section);
    if (nested == nullptr) return;
    WeightUpdate other;
    read_sections(*nested, [&](SectionReader& inner) { list_sections(inner, other); });
    in.require(update.named.size() + 1 < max_models &&
                   std::ranges::count(update.named, other.name, &WeightUpdate::name) == 0,
               "an impossible set of models");
    update.named.push_back(std::move(other));
  });
}

void check_settings(const WeightUpdate& update) try {
  if (!(update.r >= 1)) throw Damage("it has an impossible r");
  if (update.features) update.features->validate();
} catch (const UsageError& error) {
  throw Damage("it has impossible settings: {}", error.what());
}

void check_snapshot(const WeightUpdate& update) {
  if (update.features && !update.fits(*update.features))
    throw Damage("it has weights that do not fit its settings");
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
    write_sections(out, [&](SectionWriter& section) {
      list_sections(section, update);
      for (const WeightUpdate& other : update.named) {
        section.nest(named_model_section, Need::optional,
                     [&](SectionWriter& inner) { list_sections(inner, other); });
      }
    });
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
      read_update_sections(in, update);
    }
  });
  check_settings(update);
  if (update.features) {
    old_weights_ = {};
    old_settings_ = old ? update.features : std::nullopt;
  }
  if (old) fold(*old, update);
  check_snapshot(update);
  for (const WeightUpdate& other : update.named) {
    check_settings(other);
    check_snapshot(other);
  }
  return update;
}

void UpdateReader::fold(const four_lanes::Update& old, WeightUpdate& update) {
  if (!old_settings_) throw Damage("it has a delta without a snapshot before it");
  old.apply_to(old_weights_, old_settings_->bits);
  four_lanes::fold(old_weights_, *old_settings_, update);
}

}  // namespace clickodds
