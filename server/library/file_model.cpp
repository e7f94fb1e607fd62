#include "server/library/file_model.hpp"

#include <fstream>

#include "proto/formats/model_file.hpp"

namespace clickodds {

FileModel::FileModel(const std::string& path) try {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::system_error(errno, std::generic_category());
  written_ = std::filesystem::last_write_time(path);
  const auto source = [&](std::span<char> out) -> std::size_t {
    return file.read(out.data(), std::ssize(out)).gcount();
  };
  const State state = read_state(source, Spools::discarding());
  const Model& model = state.model;
  Changes none;
  copy_.emplace(model.features()).apply(take_update(model.weights(), model.features(), none));
  head_ = {.version = model.head.version, .r = state.sampler.r, .warm = true};
  features_ = std::make_shared<FeatureSettings>(model.features());
  state.names.add_fields_to(fields_);
} catch (const std::runtime_error& error) {
  throw Failure("cannot load {}: {}", path, error.what());
}

double FileModel::age() const {
  const std::chrono::duration<double> age = std::chrono::file_clock::now() - written_;
  return std::max(age.count(), 0.0);
}

}  // namespace clickodds
