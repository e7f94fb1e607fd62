#include "server/io/model_files.hpp"

#include <fcntl.h>

#include "core/base/hash.hpp"
#include "proto/formats/model_file.hpp"

namespace clickodds {

State load_model(const std::string& path, Spools spools, Contents contents) {
  File file(path == "-" ? "/dev/stdin" : path, O_RDONLY);
  try {
    return read_state([&](std::span<char> out) { return file.read(out); }, std::move(spools),
                      contents);
  } catch (const Damage& damage) {
    throw Failure("cannot load {}: {}", path, damage.what());
  }
}

std::optional<std::uint64_t> model_checksum(const std::string& path) {
  std::error_code error;
  if (path == "-" || std::filesystem::is_other(path, error)) return std::nullopt;
  File file(path, O_RDONLY);
  std::string block(1 << 20, '\0');
  std::uint64_t checksum = 0;
  while (const std::size_t size = file.read(block))
    checksum = hash_text({block.data(), size}, checksum);
  return checksum;
}

void save_model(const State& state, OutputFile& out) {
  write_state(state, [&](std::string_view bytes) { out.write(bytes); });
  out.commit();
}

}  // namespace clickodds
