#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "server/input/log_reader.hpp"

namespace clickodds {

struct JoinOptions {
  double window = 0;  ///< In seconds; 0 turns joining off.
  bool close_windows = false;
};

void add_join_flags(CLI::App& command, JoinOptions& options);

/// Reads logs to their end, and joins impressions to their clicks as `train` does. `prepare` sees
/// each row as it is read, and may refuse it or change its terms. `take` gets each event once it
/// has a label, and may refuse only one that came with it. Throws Failure, also for no events.
void read_labelled(LogReader& reader, const JoinOptions& options,
                   const std::function<Verdict(Event&)>& prepare,
                   const std::function<Verdict(const Event&)>& take, const ModelRole& role = {});

}  // namespace clickodds
