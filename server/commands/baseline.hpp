#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "proto/datasets/line_source.hpp"
#include "server/commands/saved_model.hpp"
#include "server/input/input_file.hpp"

namespace clickodds {

/// What a model is compared with: another model, or a file with one p for each row of the logs.
class Baseline {
 public:
  /// Throws Failure.
  explicit Baseline(const std::string& path);

  /// Makes a log's reader give the fields that this needs too.
  void widen(ExpectedFields& fields) const;

  /// Sets `z` for the event of that row, counted from 1, unless it is a click line. Rows that are
  /// passed over must be bad ones. Throws Failure if the file has no p for it.
  Verdict score(const Event& event, std::uint64_t row, double& z);
  /// Throws Failure unless the file is as long as the logs.
  void finish(std::uint64_t rows);

 private:
  /// The next line that is not blank, which stays until `lines_` advances. Empty at the end.
  std::string_view look();
  std::string take_line();

  std::string name_;
  std::optional<SavedModel> model_;
  std::optional<InputFile> file_;
  std::optional<LineSource> lines_;
  std::uint64_t rows_ = 0;  ///< Those of the logs that the file has been read for.
};

}  // namespace clickodds
