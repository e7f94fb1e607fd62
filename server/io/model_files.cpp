#include "server/io/model_files.hpp"

#include <fcntl.h>

#include "proto/formats/model_file.hpp"

namespace clickodds {

State load_model(const std::string& path, Spools spools) {
  File file(path == "-" ? "/dev/stdin" : path, O_RDONLY);
  try {
    return read_state([&](std::span<char> out) { return file.read(out); }, std::move(spools));
  } catch (const Damage& damage) {
    throw Failure("cannot load {}: {}", path, damage.what());
  }
}

void save_model(const State& state, OutputFile& out) {
  write_state(state, [&](std::string_view bytes) { out.write(bytes); });
  out.commit();
}

}  // namespace clickodds
