#include "server/commands/evaluate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "core/base/failure.hpp"
#include "proto/reports/evaluation.hpp"
#include "server/commands/scorer.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {

void run_evaluate(const EvaluateOptions& options) {
  Scorer scorer(options.model);
  ExpectedFields fields = scorer.fields();
  for (const std::string& field : options.by) {  // Read even if the model ignores it.
    fields.ignored.erase(field);
    fields.used.insert(field);
  }
  LogReader reader(options.input, std::move(fields));
  reader.refuse_as_output(options.html);
  std::optional<OutputFile> page;
  if (!options.html.empty()) page.emplace(options.html);

  Evaluation evaluation(options.by, scorer.settings());
  reader.for_each([&](const Event& event) {
    double z = 0;
    Verdict verdict = require_label(event);
    if (!verdict) verdict = scorer.score(event, z);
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

}  // namespace clickodds
