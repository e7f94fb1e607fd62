#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/scoring/served_model.hpp"

namespace clickodds {

/// The weights of a model file, without the rest of what it holds.
class FileModel final : public ServedModel {
 public:
  /// Throws a Failure that names the file and what is wrong with it.
  explicit FileModel(const std::string& path);

  /// Seconds since the file was written.
  [[nodiscard]] double age() const;

 private:
  std::optional<WeightCopy> copy_;
  std::filesystem::file_time_type written_;
};

}  // namespace clickodds
