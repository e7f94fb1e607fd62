#include <algorithm>
#include <future>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include <fmt/format.h>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>

#include "core/base/failure.hpp"
#include "core/learning/learners.hpp"
#include "core/learning/notices.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/config.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/commands/training_log.hpp"
#include "server/engine/named_models.hpp"
#include "server/health/model_reasons.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/crew.hpp"
#include "server/io/model_files.hpp"
#include "server/io/thread.hpp"
#include "server/reports/stats.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

struct TrainOptions {
  InputOptions input;
  ModelOptions model;
  NamedOptions named;
  std::string out;
  std::optional<bool> shuffle;
  std::size_t threads = 0;
  bool close_windows = false;
  bool json = false;
};

/// What a model was like before it learned the logs.
struct Before {
  explicit Before(const State& state)
      : dropped(state.counts.dropped_in_hold), clicks(state.joiner.counts), notices(state) {}

  std::uint64_t dropped;
  ClickCounts clicks;
  LearnerNotices notices;
};

void tell_of(const State& state, std::string_view kind, std::string_view message) {
  const ModelRole& role = state.role;
  tell(
      fmt::format("{}: {}{}", kind, role.is_default() ? "" : "model " + role.name + ": ", message));
}

void warn_of_unlearned(const State& state, std::uint64_t dropped_before) {
  if (const auto held = state.counts.held() - dropped_before) {
    tell_of(
        state, "warning",
        fmt::format("{} events were not learned, because their click rate looked like a "
                    "broken feed. If it is real, use --no-guard, and if the log is not in order of "
                    "time, --shuffle",
                    count_text(held)));
  }
  if (state.joiner.pending() > 0) {
    tell_of(state, "note",
            fmt::format("{} impressions wait in the model for their clicks. If the log has all "
                        "of them, use --close-windows",
                        count_text(state.joiner.pending())));
  }
}

/// The verdict that a daemon would give on the model as it stands.
Reasons closing_verdict(const State& state, const ClickCounts& clicks_before) {
  Reasons reasons;
  check_model(Figures::of(state), /*ready=*/true, reasons);
  check_lost_clicks(clicks_before, state.joiner.counts, reasons);
  for (const Reason& reason : reasons) tell_of(state, "warning", reason.message);
  return reasons;
}

std::string training_text(const State& state) {
  const Counts counts = state.all_counts();
  TextRows rows = {{"received", count_text(counts.received)},
                   {"learned", count_text(counts.learned)},
                   {"positives", count_text(counts.positives)}};
  const auto add_if_any = [&](const char* name, std::uint64_t count) {
    if (count > 0) rows.push_back({name, count_text(count)});
  };
  add_if_any("sampled_out", counts.sampled_out);
  add_if_any("rejected", counts.total_rejected());
  add_if_any("click_lines", counts.click_lines);
  add_if_any("passed_over", counts.passed_over);
  add_if_any("pending", state.joiner.pending());
  add_if_any("held", counts.held());
  add_if_any("model_restarts", state.counts.restarts);
  const QualitySummary quality = state.quality.lifetime().summary();
  rows.push_back({"log_loss", fixed_text(quality.log_loss, 6)});
  rows.push_back({"normalized_entropy", fixed_text(quality.normalized_entropy, 4)});
  rows.push_back({"auc", fixed_text(quality.auc, 4)});
  rows.push_back({"calibration", fixed_text(quality.calibration, 4)});
  if (const QualitySummary served = state.as_served.lifetime().summary(); served.tally.clicks > 0) {
    rows.push_back({"served_normalized_entropy", fixed_text(served.normalized_entropy, 4)});
    rows.push_back({"served_calibration", fixed_text(served.calibration, 4)});
  }
  if (!state.role.from.empty()) {
    const auto [difference, low, high, result] = state.contest.standing();
    rows.push_back({"normalized_entropy_difference", fixed_text(difference, 4)});
    rows.push_back(
        {"verdict", std::string(Contest::result_names[static_cast<std::size_t>(result)])});
  }
  return aligned_text(rows);
}

/// Tells what the user should know of the model, and returns its stats.
Json conclude_training(const State& state, Before& before) {
  for (const Notice& notice : before.notices.take(state)) tell_of(state, "warning", notice.message);
  warn_of_unlearned(state, before.dropped);
  Json stats = stats_json(Figures::of(state));
  stats["fields"] = fields_json(report_fields(state.model.weights(), state.names.fields()));
  report_health(closing_verdict(state, before.clicks), stats);
  return stats;
}

State open_models(const TrainOptions& options) {
  State state = open_state(options.model);
  declare_models(state, options.named, options.model.model);
  return state;
}

/// Learns on another thread while it reads. It keeps some batches ahead, so that thread never
/// sleeps.
void learn_logs(TrainingLog& log, const State& state, Learners& learner) {
  struct InHand {
    Batch batch;
    std::future<void> learned;
  };
  std::vector<InHand> ring(16);
  std::size_t count = 0;
  const auto oldest = [&]() -> InHand& {
    InHand& one = ring[count++ % ring.size()];
    if (one.learned.valid()) one.learned.get();
    return one;
  };
  boost::asio::thread_pool thread(1);
  log.read(state, [&](Batch& next) {
    InHand& one = oldest();
    std::swap(one.batch, next);
    one.learned = post(thread, boost::asio::use_future([&] { learner.apply(one.batch); }));
  });
  for (std::size_t i = 0; i < ring.size(); ++i) oldest();
}

void run_train(TrainOptions& options) {
  if (options.out == "-") throw UsageError("--out must name a file: the results go to stdout");
  if (options.model.model.empty()) {
    apply_format_defaults(options.input.log.format, options.model.features);
  }
  State state = open_models(options);
  const auto joins = [](const State* model) { return model->joiner.window > 0; };
  if (options.close_windows && std::ranges::none_of(state.models(), joins)) {
    throw UsageError("--close-windows needs --join-window");
  }
  TrainingLog log(options.input, state, options.shuffle, threads_or_default(options.threads));
  OutputFile out(options.out);

  std::deque<Before> before;
  const auto learn = [&] {
    before.clear();  // A second read has other models.
    for (const State* model : state.models()) before.emplace_back(*model);
    Crew crew("co-learner");
    Learners learner(state, std::bind_front(&Crew::run, &crew));
    learn_logs(log, state, learner);
    options.close_windows ? learner.close_windows() : learner.end_input();
  };
  learn();
  if (log.needs_second_read()) {
    std::ignore = State(std::move(state));  // So that two tables are never held at once.
    state = open_models(options);
    learn();
  }
  Json stats = conclude_training(state, before.front());
  std::string text = training_text(state);
  for (std::size_t number = 1; const State& other : state.named) {
    const std::string& name = other.role.name;
    const Json own = conclude_training(other, before[number++]);
    add_verdict_of_model(name, own["health"], stats["health"]);
    stats["models"][name] = own;
    text += fmt::format("\nmodel {}\n{}", name, training_text(other));
  }
  save_model(state, out);
  fmt::print("{}", options.json ? json_text(stats) + '\n' : text);
}

}  // namespace

void add_train_command(CLI::App& app) {
  const auto [command, options] = add_command<TrainOptions>(
      app, "train", "Learn a model from logs, as the daemon would",
      "monday.csv.gz --label clicked --bucket price --cross site:ad -r 10 --out ctr.model",
      run_train);
  command.add_option("-o,--out", options.out, "The model file to write")
      ->required()
      ->type_name("FILE");
  command.add_flag("--close-windows", options.close_windows,
                   "The logs hold every click, so label the impressions that still wait");
  command.add_flag_function(
      "--shuffle,!--no-shuffle", [&shuffle = options.shuffle](std::int64_t n) { shuffle = n > 0; },
      "Learn in a random order, which --seed decides (default: only if the rows are counts, or "
      "sorted by label)");
  command
      .add_option("--threads", options.threads,
                  "Threads that decode event lines; 0 is half of the processors, up to 8. They do "
                  "not change the model")
      ->check(between(0, 256));
  add_json_flag(command, options.json);
  add_model_flags(command, options.model);
  remove_flag(command, "--upstream-r");  // The input has its own.
  add_input_flags(command, options.input);
  command
      .add_option("--config", "The daemon's TOML file, for its flags and its [models.NAME] tables")
      ->type_name("FILE");
  command.parse_complete_callback([&app, &train = command, &named = options.named] {
    named = fill_in_from_file(train, *app.get_subcommand("serve"));
  });
}

}  // namespace clickodds
