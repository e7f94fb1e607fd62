#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "proto/formats/four_lanes.hpp"
#include "proto/formats/frames.hpp"

// The records of the model topic. Each is one piece of a document. docs/formats.md describes them.

namespace clickodds {

inline constexpr Format topic_format{"clickodds topic\n", 1};
inline constexpr Format weights_format{"clickodds weights\n", 3};

struct Piece {
  /// Half of a broker's default limit on a message.
  static constexpr std::size_t max_bytes = 512 << 10;

  enum class Kind : std::uint8_t {
    claim,     ///< A learner has taken over. It has no bytes.
    snapshot,  ///< A WeightUpdate from nothing.
    delta,     ///< A WeightUpdate from the publisher's last one.
    state,     ///< A model file.
  };

  Kind kind = Kind::claim;
  std::uint64_t publisher = 0;  ///< Drawn at random by each run of a learner.
  std::uint64_t serial = 0;     ///< Counts that publisher's updates.
  std::uint64_t version = 0;    ///< Of the model.
  std::uint32_t index = 0;      ///< Within the document.
  bool last = true;
  std::string_view bytes;
};

/// Cuts what `fill` writes into pieces like `piece`, and calls `send` with each as a record.
void write_pieces(Piece piece, std::size_t max_bytes,
                  const std::function<void(const ByteSink&)>& fill,
                  const std::function<void(std::string_view record)>& send);

/// Its bytes are a view of the record's. Throws Damage.
Piece read_piece(std::string_view record);

void write_update(const WeightUpdate& update, const ByteSink& sink);

/// Reads one publisher's updates, in their order.
class UpdateReader {
 public:
  /// Throws Damage. Whether a delta fits is for the copy that is to take it to say.
  WeightUpdate read(std::string_view bytes);

 private:
  void fold(const four_lanes::Update& old, WeightUpdate& update);

  // A delta of version 1 or 2 changes the shares, and so every folded weight.
  std::optional<FeatureSettings> old_settings_;
  four_lanes::Table old_weights_;
};

}  // namespace clickodds
