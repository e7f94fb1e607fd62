#include <cmath>
#include <iterator>
#include <string>

#include <fmt/format.h>

#include "core/base/logistic.hpp"
#include "proto/datasets/csv.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/saved_model.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

struct PredictOptions {
  InputOptions input;
  std::string model;
  std::string out = "-";
  bool ids = false;
  bool json = false;
};

/// Writes one probability for each row. A bad row gets `nan`, so that the rows stay aligned.
void run_predict(PredictOptions options) {
  options.input.log.labels_unused = true;
  SavedModel model(options.model);
  LogReader reader(options.input, model.expected_fields());
  OutputFile out(options.out);
  if (options.ids) out.write("line,id,p\n");
  if (options.json) out.write(R"({"p":[)");

  std::string text;
  for (Event event; reader.next(); out.write(text)) {
    double z = NAN;
    Verdict verdict = reader.decode(event);
    if (!verdict) verdict = model.score(event, z);
    if (verdict) reader.reject_row(*verdict);

    text = options.json && reader.row_count() > 1 ? "," : "";
    if (options.ids) {
      append_csv_text(text += fmt::format("{},", reader.current().row().line), event.id);
      text += ',';
    }
    if (verdict) {
      text += options.json ? "null" : "nan";
    } else {
      fmt::format_to(std::back_inserter(text), "{:.9g}", sigmoid(z));
    }
    if (!options.json) text += '\n';
  }
  if (options.json) out.write("]}\n");
  reader.finish();
  model.finish();
  out.commit();
}

}  // namespace

void add_predict_command(CLI::App& app) {
  const auto [command, options] = add_command<PredictOptions>(
      app, "predict", "Write the probability of a click for each row of logs",
      "candidates.csv --model ctr.model --out p.txt", run_predict);
  add_model_file_flag(command, options.model);
  add_out_flag(command, options.out);
  command.add_flag("--ids", options.ids, "Write CSV with each row's line number, id and p")
      ->excludes(add_json_flag(command, options.json));
  add_input_flags(command, options.input);
}

}  // namespace clickodds
