#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/failure.hpp"
#include "server/commands/baseline.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/labelled_log.hpp"
#include "server/commands/saved_model.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/output_file.hpp"
#include "server/reports/evaluation.hpp"

namespace clickodds {
namespace {

struct EvaluateOptions {
  InputOptions input;
  JoinOptions join;
  std::string model;
  std::string baseline;
  std::vector<std::string> by;
  std::size_t top = 20;  ///< Values shown for each of those fields.
  std::string html;
  bool json = false;
};

/// Each row is scored as it is read. What then waits for a click is only the terms that `--by`
/// needs, and the two logits as terms without a field.
void evaluate_rows(LogReader& reader, const EvaluateOptions& options, SavedModel& model,
                   std::optional<Baseline>& baseline, Evaluation& evaluation) {
  double z = 0;
  double baseline_z = 0;
  std::vector<Term> waiting;
  const auto score = [&](Event& event) -> Verdict {
    if (auto rejection =
            baseline ? baseline->score(event, reader.row_count(), baseline_z) : Verdict{})
      return rejection;
    if (is_late_outcome(event.kind)) return {};
    if (auto rejection = model.score(event, z)) return rejection;
    if (options.join.window == 0) return {};
    waiting = {{.x = static_cast<float>(z)}, {.x = static_cast<float>(baseline_z)}};
    for (const Term& term : event.terms) {
      if (std::ranges::count(options.by, term.field) > 0) waiting.push_back(term);
    }
    event.terms = waiting;
    return {};
  };
  const auto take = [&](const Event& event) {
    if (options.join.window > 0) {
      z = event.terms[0].x;
      baseline_z = event.terms[1].x;
    }
    evaluation.add(event, z, baseline ? std::optional(baseline_z) : std::nullopt);
    return Verdict{};
  };
  read_labelled(reader, options.join, score, take, model.role());
  if (baseline) baseline->finish(reader.row_count());
}

void run_evaluate(const EvaluateOptions& options) {
  SavedModel model(options.model);
  ExpectedFields fields = model.expected_fields();
  std::optional<Baseline> baseline;
  if (options.baseline == "-") throw UsageError("--baseline must name a file");
  if (!options.baseline.empty()) baseline.emplace(options.baseline).widen(fields);
  for (const std::string& field : options.by) {  // Read even if the model ignores it.
    fields.ignored.erase(field);
    fields.used.insert(field);
  }
  LogReader reader(options.input, std::move(fields));
  std::optional<OutputFile> page;
  if (!options.html.empty()) page.emplace(options.html);

  Evaluation evaluation(options.by, model.settings());
  evaluate_rows(reader, options, model, baseline, evaluation);
  model.finish();

  const EvaluationReport report = evaluation.report(options.top);
  for (const auto& [field, slices] : report.breakdowns) {
    if (slices.size() == 1 && slices[0].value == Evaluation::absent) {
      throw UsageError("--by {}: no event has that field", field);
    }
  }
  if (page) {
    const std::string against = baseline ? " against " + options.baseline : "";
    page->write(evaluation_page(report, fmt::format("{}{} on {}", options.model, against,
                                                    fmt::join(options.input.files, ", "))));
    page->commit();
  }
  fmt::print("{}", options.json ? evaluation_json(report) : evaluation_text(report));
}

}  // namespace

void add_evaluate_command(CLI::App& app) {
  const auto [command, options] = add_command<EvaluateOptions>(
      app, "evaluate", "Measure a model's loss, ranking and calibration on labelled logs",
      "tuesday.csv --model ctr.model --by site --html report.html", run_evaluate);
  add_model_file_flag(command, options.model);
  command
      .add_option("--baseline", options.baseline,
                  "Compare with this model, or with this file of one p a line")
      ->type_name("FILE");
  command.add_option("--by", options.by, "Give calibration by the values of these fields")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("FIELD,...")
      ->default_str("");
  command.add_option("--top", options.top, "How many of a field's commonest values to show")
      ->check(between(1, max_multiplier));
  command.add_option("--html", options.html, "Also write a page with plots")->type_name("FILE");
  add_join_flags(command, options.join);
  add_json_flag(command, options.json);
  add_input_flags(command, options.input);
}

}  // namespace clickodds
