#pragma once

#include "proto/events/json_decoder.hpp"
#include "proto/events/line_buffer.hpp"
#include "proto/events/text_decoder.hpp"

namespace clickodds {

inline Verdict line_too_long() {
  return reject(Cause::limit, "the line is longer than the limit of {} bytes", max_line_bytes);
}

/// Reads an event line that is not blank: JSON if it starts with `{`, or else Vowpal Wabbit text.
class LineDecoder {
 public:
  /// A negative of up to `skim_bytes` may be left without its terms: see TextDecoder.
  Verdict decode(const Line& line, Event& event, std::size_t skim_bytes = 0) {
    if (line.too_long) return line_too_long();
    event.clear();
    const bool is_json = line.first_mark() == '{';
    return is_json ? json_.decode_event(line, event) : text_.decode(line, event, skim_bytes);
  }

  void set_flatten(bool flatten) { json_.set_flatten(flatten); }
  [[nodiscard]] JsonDecoder& json() { return json_; }

 private:
  JsonDecoder json_;
  TextDecoder text_;
};

}  // namespace clickodds
