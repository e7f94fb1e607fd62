#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/base/failure.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/saved_model.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/output_file.hpp"
#include "server/reports/evaluation.hpp"

namespace clickodds {
namespace {

struct EvaluateOptions {
  InputOptions input;
  std::string model;
  std::vector<std::string> by;
  std::size_t top = 20;  ///< Values shown for each of those fields.
  std::string html;
  bool json = false;
};

void run_evaluate(const EvaluateOptions& options) {
  SavedModel model(options.model);
  ExpectedFields fields = model.expected_fields();
  for (const std::string& field : options.by) {  // Read even if the model ignores it.
    fields.ignored.erase(field);
    fields.used.insert(field);
  }
  LogReader reader(options.input, std::move(fields));
  std::optional<OutputFile> page;
  if (!options.html.empty()) page.emplace(options.html);

  Evaluation evaluation(options.by, model.settings());
  reader.for_each([&](const Event& event) {
    double z = 0;
    Verdict verdict = require_label(event);
    if (!verdict) verdict = model.score(event, z);
    if (!verdict) evaluation.add(event, z);
    return verdict;
  });
  if (reader.row_count() == 0) throw Failure("the input has no events");

  const EvaluationReport report = evaluation.report(options.top);
  for (const auto& [field, slices] : report.breakdowns) {
    if (slices.size() == 1 && slices[0].value == Evaluation::absent) {
      throw UsageError("--by {}: no event has that field", field);
    }
  }
  if (page) {
    page->write(evaluation_page(
        report, fmt::format("{} on {}", options.model, fmt::join(options.input.files, ", "))));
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

}  // namespace clickodds
