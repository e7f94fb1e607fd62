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
  const State state = read_state(source, Spools::discarding(), Contents::one_model);
  const Model& model = state.model;
  copy_.emplace(model.features()).take(model.weights(), differing_slots(model.weights()));
  const auto fields = std::make_shared<NameSet>();
  state.names.add_fields_to(*fields);
  publish({.features = std::make_shared<FeatureSettings>(model.features()),
           .fields = fields,
           .weights = copy_->weights(),
           .head = {.version = model.head.version, .r = state.sampler.r, .warm = true}});
} catch (const std::runtime_error& error) {
  throw Failure("cannot load {}: {}", path, error.what());
}

double FileModel::age() const {
  const std::chrono::duration<double> age = std::chrono::file_clock::now() - written_;
  return std::max(age.count(), 0.0);
}

}  // namespace clickodds
