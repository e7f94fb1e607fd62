#include "server/commands/log_batches.hpp"

#include "core/base/failure.hpp"
#include "core/learning/batcher.hpp"

namespace clickodds {

void read_batches(LogReader& reader, const State& state, std::function<void(Batch&)> take) {
  constexpr std::size_t batch_bytes = 256 << 10;
  const auto warn = [](const Notice& notice) { tell("warning: " + notice.message); };
  Batcher batcher(state, {batch_bytes, std::move(take), warn});
  const auto decode = [&](Event& event, bool skim_negative) {
    return reader.decode(event, skim_negative);
  };

  if (state.joiner.window > 0) reader.merge_by_time(state.joiner.window / 4);
  Source source{.name = "the input"};
  Origin origin{.name = source.name};
  while (reader.next()) {
    if (const Verdict rejection = batcher.add(source, decode)) reader.reject_row(*rejection);
    batcher.flush_if_full(origin);
  }
  reader.finish();
  if (reader.row_count() == 0) throw Failure("the input has no events");
  origin.ended = true;
  batcher.flush(origin);
  for (const Notice& notice : batcher.intake().take_notices(/*ended=*/true)) warn(notice);
}

}  // namespace clickodds
