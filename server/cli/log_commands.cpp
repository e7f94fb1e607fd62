#include <memory>

#include "server/cli/commands.hpp"
#include "server/cli/input_flags.hpp"
#include "server/cli/model_flags.hpp"
#include "server/commands/coefficients.hpp"
#include "server/commands/evaluate.hpp"
#include "server/commands/predict.hpp"
#include "server/commands/rescale.hpp"
#include "server/commands/sample.hpp"
#include "server/commands/send.hpp"
#include "server/commands/sweep.hpp"
#include "server/commands/train.hpp"

namespace clickodds {
namespace {

template <class Options>
struct LogCommand {
  CLI::App& command;
  Options& options;  ///< The command keeps them alive.
};

template <class Options, class Run>
LogCommand<Options> add_log_command(CLI::App& app, const std::string& name,
                                    const std::string& summary, const std::string& example,
                                    Run run) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(name, summary);
  command.footer("Example:\n  clickodds " + name + " " + example);
  command.callback([options, run] { run(*options); });
  return {command, *options};
}

void add_model_file_flag(CLI::App& command, std::string& path) {
  command.add_option("--model", path, "The model file")->required()->type_name("FILE");
}

void add_out_flag(CLI::App& command, std::string& path) {
  command.add_option("-o,--out", path, "Where to write; - is standard output")->type_name("FILE");
}

CLI::Option* add_json_flag(CLI::App& command, bool& json) {
  return command.add_flag("--json", json, "Give the results as one JSON object");
}

void remove_flag(CLI::App& command, const std::string& flag) {
  command.remove_option(command.get_option(flag));
}

void add_train(CLI::App& app) {
  const auto [command, options] = add_log_command<TrainOptions>(
      app, "train", "Learn a model from logs, as the daemon would",
      "monday.csv.gz --label clicked --bucket price --cross site:ad -r 10 --out ctr.model",
      run_train);
  command.add_option("-o,--out", options.out, "The model file to write")
      ->required()
      ->type_name("FILE");
  command.add_flag("--close-windows", options.close_windows,
                   "The logs hold every click, so label the impressions that still wait");
  add_json_flag(command, options.json);
  add_model_flags(command, options.model);
  remove_flag(command, "--upstream-r");  // The input has its own.
  add_input_flags(command, options.input);
}

void add_predict(CLI::App& app) {
  const auto [command, options] = add_log_command<PredictOptions>(
      app, "predict", "Write the probability of a click for each row of logs",
      "candidates.csv --model ctr.model --out p.txt", run_predict);
  add_model_file_flag(command, options.model);
  add_out_flag(command, options.out);
  command.add_flag("--ids", options.ids, "Write CSV with each row's line number, id and p")
      ->excludes(add_json_flag(command, options.json));
  add_input_flags(command, options.input);
}

void add_evaluate(CLI::App& app) {
  const auto [command, options] = add_log_command<EvaluateOptions>(
      app, "evaluate", "Measure a model's loss, ranking and calibration on labelled logs",
      "tuesday.csv --model ctr.model --by site --html report.html", run_evaluate);
  add_model_file_flag(command, options.model);
  command.add_option("--by", options.by, "Give calibration by the values of these fields")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("FIELD,...")
      ->default_str("");
  command.add_option("--top", options.top, "How many of a field's commonest values to show")
      ->check(between(1, max_multiplier));
  command.add_option("--html", options.html, "Also write a page with plots")->type_name("FILE");
  add_json_flag(command, options.json);
  add_input_flags(command, options.input);
}

void add_coefficients(CLI::App& app) {
  const auto [command, options] = add_log_command<CoefficientsOptions>(
      app, "coefficients", "List a model's weights by name as CSV, the strongest first",
      "--model ctr.model --field site --top 20", run_coefficients);
  add_model_file_flag(command, options.model);
  command.add_option("--top", options.query.top, "Only so many")
      ->check(between(0, max_multiplier))
      ->default_str("");
  command.add_option("--field", options.query.field, "Only those of this field, or cross A:B");
  add_out_flag(command, options.out);
  add_json_flag(command, options.json);
}

void add_sweep(CLI::App& app) {
  const auto [command, options] = add_log_command<SweepOptions>(
      app, "sweep", "Show what each r costs in quality and saves in time, and recommend one",
      "monday.csv.gz --bucket price -r 10,30,100 --max-loss 0.5", run_sweep);
  command
      .add_option("-r,--r", options.rates,
                  "The rates to try beside 1 (default: 2, 5, 10, ... until the classes are even)")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("R,...")
      ->default_str("");
  command.add_option("--seeds", options.seeds, "How many samples to draw at each r")
      ->check(between(1, 1000));
  command
      .add_option("--max-loss", options.max_loss,
                  "By how much normalized entropy may exceed that of r = 1")
      ->check(between(0, 100))
      ->type_name("PERCENT");
  add_json_flag(command, options.json);
  command.option_defaults()->group("Model");
  add_feature_flags(command, options.model.features);
  add_optimizer_flags(command, options.model);
  add_input_flags(command, options.input);
}

void add_sample(CLI::App& app) {
  const auto [command, options] = add_log_command<SampleOptions>(
      app, "sample", "Thin a log's non-clicks, in its own format, for any other learner",
      "monday.svm -r 20 --out thin.svm", run_sample);
  command.add_option("-r,--r", options.sampling.r, "Keep 1 in R non-clicks")
      ->required()
      ->type_name("R")
      ->default_str("");
  command.add_option("--seed", options.sampling.seed, "Decides which non-clicks are kept");
  add_out_flag(command, options.out);
  add_input_flags(command, options.input);
}

void add_rescale(CLI::App& app) {
  const auto [command, options] = add_log_command<RescaleOptions>(
      app, "rescale", "Turn the q of a learner of sampled logs into the true probability p",
      "q.txt -r 20 --out p.txt", run_rescale);
  command.add_option("files", options.files, "One q a line, or what LIBLINEAR's -b 1 writes")
      ->type_name("FILE");
  command.add_option("-r,--r", options.r, "The learner saw 1 in R non-clicks")
      ->required()
      ->type_name("R")
      ->default_str("");
  command.add_option("--column", options.column, "Where q is, if a line has more than q")
      ->type_name("NAME|NUMBER");
  command.add_flag("--logits", options.logits, "The input is raw scores, not probabilities");
  add_out_flag(command, options.out);
}

void add_send(CLI::App& app) {
  const auto [command, options] = add_log_command<SendOptions>(
      app, "send", "Stream logs to a daemon, each event once, resuming after a break",
      "monday.jsonl.gz tuesday.csv --to 127.0.0.1:7600", run_send);
  command.add_option("--to", options.to.address, "The daemon's events port")
      ->type_name("HOST:PORT");
  command
      .add_option("--token-file", options.token_file,
                  "A file that holds the token (default: the variable CLICKODDS_TOKEN)")
      ->type_name("FILE");
  command.add_flag("--tls", options.to.tls, "Use TLS, trusting the system's authorities");
  command.add_option("--tls-ca", options.to.tls_ca, "Use TLS, trusting these certificates")
      ->type_name("FILE");
  command.add_option("--retry-for", options.retry_for, "How long to try again after a break")
      ->transform(as_seconds())
      ->type_name("DURATION");
  add_json_flag(command, options.json);
  command.option_defaults()->group("The daemon's own flags, which help in reading a table");
  add_feature_flags(command, options.features);
  remove_flag(command, "--bits");
  remove_flag(command, "--cross");
  add_input_flags(command, options.input);
}

}  // namespace

void add_log_commands(CLI::App& app) {
  for (const auto add : {add_send, add_train, add_predict, add_evaluate, add_coefficients,
                         add_sweep, add_sample, add_rescale}) {
    add(app);
  }
}

}  // namespace clickodds
