#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/events/line_template.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

class JsonWalk;
enum class EventKey : std::uint8_t;

/// Candidates to be scored together. An item's field overrides a shared one.
struct BatchQuery {
  static constexpr std::size_t max_items = 10'000;

  std::vector<Term> shared;
  std::vector<Term> terms;        ///< Of all items, end to end.
  std::vector<std::size_t> ends;  ///< Where each item's terms end.

  [[nodiscard]] std::span<const Term> item(std::size_t i) const {
    return std::span(terms).first(ends[i]).subspan(i == 0 ? 0 : ends[i - 1]);
  }
};

/// Reads events and queries. The views it gives expire at the next call, or with the text.
class JsonDecoder {
 public:
  JsonDecoder();
  ~JsonDecoder();

  /// Into a cleared event. Terms that are absent, with an x of 0, may be left out.
  Verdict decode_event(Padded json, Event& event);
  Verdict decode_query(Padded json, std::vector<Term>& terms);
  Verdict decode_batch(Padded json, BatchQuery& batch);

 private:
  Verdict parse_event(Padded json, Event& event);
  bool read_by_template(Padded json, Event& event);
  void learn_template(std::string_view json);

  std::unique_ptr<JsonWalk> walk_;
  std::vector<Term> terms_;
  std::vector<Term> scalars_;  ///< The last parsed event's members that hold a single value.
  std::vector<std::uint64_t> marks_;
  LineTemplate template_;
  std::vector<EventKey> template_keys_;  ///< For its terms that are such members, from the end.
};

}  // namespace clickodds
