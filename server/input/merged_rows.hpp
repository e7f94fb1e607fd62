#pragma once

#include <memory>
#include <string>
#include <vector>

#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"

namespace clickodds {

/// The rows of several logs, each in order of time, as one log in order of time. A row without a
/// time stays with the one before it. A file is kept open only while its times are being read.
class MergedRows final : public RowReader {
 public:
  /// A row more than `longest_step` seconds after the one before it is checked against the next,
  /// so that one wrong time does not hold its file back. `file_name` follows the file in hand.
  MergedRows(const std::vector<std::string>& paths, Schema schema, double longest_step,
             std::string& file_name);
  ~MergedRows() override;

  bool next() override;
  [[nodiscard]] Row row() const override;
  Verdict decode(Event& event, std::size_t skim_bytes) override;
  [[nodiscard]] std::string why_unlabelled() const override;

 private:
  class Part;

  std::vector<std::unique_ptr<Part>> heap_;  ///< The last is in hand, once there is a row.
  bool begun_ = false;
  std::string& file_name_;
};

}  // namespace clickodds
