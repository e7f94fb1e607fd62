#include "server/commands/labelled_log.hpp"

#include "core/base/failure.hpp"
#include "core/features/packed_event.hpp"
#include "core/join/joiner.hpp"
#include "server/commands/flags.hpp"
#include "server/health/model_reasons.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

Verdict check_joinable(const Event& event, const JoinOptions& options) {
  const bool click = is_late_outcome(event.kind);
  if (options.window == 0) {
    return click ? reject(Cause::join, "a click line needs --join-window")
                 : reject(Cause::label, "the event has no label, and --join-window is not set");
  }
  if (click || (event.ts && !event.id.empty())) return {};
  return reject(Cause::join, "an impression in a replay needs its id and its ts");
}

void tell_of_joining(const Joiner& joiner) {
  Reasons reasons;
  check_lost_clicks({}, joiner.counts, reasons);
  for (const Reason& reason : reasons) tell("warning: " + reason.message);
  if (joiner.pending() == 0) return;
  tell(
      fmt::format("note: {} impressions are left out, because their windows had not ended. If the "
                  "log has all of their clicks, use --close-windows",
                  count_text(joiner.pending())));
}

}  // namespace

void add_join_flags(CLI::App& command, JoinOptions& options) {
  CLI::Option* const window = add_duration(command, "--join-window", options.window,
                                           "How long an impression waits for its click; 0 is off");
  command
      .add_flag("--close-windows", options.close_windows,
                "The logs hold every click, so label the impressions that still wait")
      ->needs(window);
}

void read_labelled(LogReader& reader, const JoinOptions& options,
                   const std::function<Verdict(Event&)>& prepare,
                   const std::function<Verdict(const Event&)>& take, const ModelRole& role) {
  Joiner joiner;
  joiner.window = options.window;
  EventPacker packer;
  std::uint64_t taken = 0;
  const auto release = [&](bool close_all) {
    for (; const auto impression = joiner.release(close_all); ++taken) {
      if (const Verdict wrong = take(packer.unpack(*impression)))
        throw Failure("{}", wrong->message);
    }
    joiner.expire_clicks();
  };
  const auto join = [&](const Event& event) -> Verdict {
    ExampleView packed;
    if (auto rejection = packer.pack(event, packed)) return rejection;
    if (event.kind == EventKind::click) {
      joiner.add_click(*packed.stamp);
    } else if (event.kind == EventKind::condition) {
      joiner.add_condition(*packed.stamp);
    } else {
      joiner.add_impression(packed);
    }
    release(false);
    return {};
  };

  if (options.window > 0) reader.merge_by_time(options.window / 4);
  joiner.horizon.listen("the input", /*expected=*/false, joiner.clock, joiner.window);
  const Outcomes& outcomes = reader.outcomes();
  reader.for_each([&](Event& event) -> Verdict {
    // A late outcome of another name is for another model.
    bool passed_over = event.kind == EventKind::click && !event.outcome.empty() &&
                       !outcomes.known.contains(event.outcome);
    if (auto rejection = passed_over
                             ? Verdict{}
                             : outcomes.read_as(role, joiner.window > 0, 1, event, passed_over))
      return rejection;
    if (passed_over) return {};
    if (auto rejection = event.labelled() ? Verdict{} : check_joinable(event, options))
      return rejection;
    if (auto rejection = prepare(event)) return rejection;
    if (!event.labelled()) return join(event);
    ++taken;
    return take(event);
  });
  joiner.horizon.finish(/*source_ended=*/true);
  joiner.horizon.settle();
  release(options.close_windows);
  tell_of_joining(joiner);
  if (taken == 0)
    throw Failure("the input has no events{}", reader.row_count() > 0 ? " with a label" : "");
}

}  // namespace clickodds
