// Any bytes as event lines. Neither skimming nor a template may change what a line means, an
// accepted event must come back from its own JSON, and none may make the model non-finite.

#include <cmath>

#include "core/learning/intake.hpp"
#include "core/learning/learner.hpp"
#include "core/model/listing.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/line_decoder.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/decoded.hpp"

namespace clickodds {
namespace {

void learn_line(const Line& line, LineDecoder& decoder, Intake& intake, Batch& batch) {
  LineDecoder fresh;
  fresh.set_flatten(decoder.json().flattens());
  const std::string meaning = decoded(fresh, line);
  must(decoded(decoder, line) == meaning);  // With what the lines before have taught it.
  Event event;
  const bool rejected_skimming = decoder.decode(line, event, 2 * max_features).has_value();
  must(decoder.decode(line, event).has_value() == rejected_skimming);
  Source source;
  if (rejected_skimming || intake.add(event, source, batch)) return;

  std::string json;
  append_json_line(json, event);
  const EventKind kind = event.kind;
  must(!fresh.decode(Line::of(Padded::of(json)), event) && event.kind == kind);
}

}  // namespace

void fuzz(std::string_view bytes) {
  const auto optimizer = static_cast<Optimizer>(bytes.size() % optimizer_names.size());
  State state{.model =
                  Model({.bits = 6, .bucket = {"b"}, .numeric = {"n"}, .crosses = {{"a", "n"}}},
                        {optimizer})};
  Intake intake(state);
  Batch batch;
  LineDecoder decoder;
  decoder.set_flatten(bytes.size() % 5 == 0);
  for (LineBuffer lines; !bytes.empty();) {
    const std::span space = lines.space();
    const std::size_t count = bytes.copy(space.data(), std::min<std::size_t>(space.size(), 61));
    lines.commit(count);
    bytes.remove_prefix(count);
    for (std::optional<Line> line;
         (line = lines.next()) || (bytes.empty() && (line = lines.last()));) {
      if (!line->blank()) learn_line(*line, decoder, intake, batch);
    }
  }
  intake.seal(batch);
  Learner(state).apply(batch);
  must(std::isfinite(Listing(state.model.weights(), state.model.features()).bias()));
  for (const Slot& slot : state.model.slots()) must(slot.sound());
}

}  // namespace clickodds
