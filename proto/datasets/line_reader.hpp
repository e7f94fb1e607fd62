#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "proto/datasets/flat_json.hpp"
#include "proto/datasets/line_source.hpp"
#include "proto/datasets/remarks.hpp"
#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"
#include "proto/events/line_decoder.hpp"

namespace clickodds {

/// Reads the formats that have one event a line.
class LineReader final : public RowReader {
 public:
  enum class Syntax : std::uint8_t {
    event_lines,
    flat_json,
    maybe_vw_json,  ///< Flat JSON with Vowpal Wabbit's key for a label.
    libsvm,
  };

  LineReader(LineSource lines, Syntax syntax, Schema& schema, const Remark& remark);

  bool next() override;
  [[nodiscard]] Row row() const override { return row_; }
  /// Throws Failure for a row that shows the file to be Vowpal Wabbit's JSON.
  Verdict decode(Event& event, std::size_t skim_bytes) override;
  [[nodiscard]] std::string why_unlabelled() const override;
  [[nodiscard]] bool has_event_lines() const override { return syntax_ == Syntax::event_lines; }
  [[nodiscard]] bool can_skim() override {
    return has_event_lines() && content_of(lines_.look()).first_mark() != '{';
  }
  void return_to(const Row& row) override { row_ = row; }

 private:
  [[nodiscard]] bool head_is_weighted();
  Verdict decode_event_line(const Line& line, Event& event, std::size_t skim_bytes);
  Verdict decode_flat_json(const Line& line, Event& event);
  void remark_on_ignored(std::span<const std::string_view> keys);

  LineSource lines_;
  Syntax syntax_;
  Schema& schema_;
  Remarks remarks_;
  Row row_;
  LineDecoder events_;
  FlatJsonDecoder flat_;
  bool libsvm_weighted_;
  std::vector<Term> libsvm_terms_;
};

}  // namespace clickodds
