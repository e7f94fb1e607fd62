// Any bytes as a model file and as a record of the model topic: as they are, and with their
// checksums put right, so that what lies behind those is reached too.

#include "proto/formats/model_file.hpp"

#include "proto/formats/model_topic.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace clickodds {
namespace {

/// Takes the bytes for a file of one frame, of the version that they name.
std::string resealed(Format format, std::string_view bytes) {
  constexpr std::size_t frame_header = 12;
  format.version = format.version_in(bytes);
  bytes.remove_prefix(std::min(bytes.size(), format.size() + frame_header));
  bytes.remove_suffix(std::min(bytes.size(), frame_header));
  std::string file;
  write_framed(
      format, [&](std::string_view more) { file += more; },
      [&](Writer& out) {
        for (const char c : bytes) out(c);
      });
  return file;
}

void read_or_refuse(const auto& read) {
  try {
    read();
  } catch (const Failure& failure) {
    must(*failure.what() != '\0');
  }
}

}  // namespace

void fuzz(std::string_view bytes) {
  read_or_refuse([&] { read_state(source_of(bytes)); });
  read_or_refuse([&] {
    const State state = read_state(source_of(resealed(model_format, bytes)));
    if (state.model.features().bits <= 10) write_state(state, [](std::string_view) {});
  });
  read_or_refuse([&] {
    const WeightUpdate update =
        UpdateReader().read(resealed(weights_format, read_piece(bytes).bytes));
    if (WeightCopy copy({.bits = 8}); copy.takes(update)) copy.apply(update);
  });
}

}  // namespace clickodds
