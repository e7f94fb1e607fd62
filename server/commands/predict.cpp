#include "server/commands/predict.hpp"

#include <fmt/format.h>

#include <cmath>
#include <iterator>

#include "core/base/logistic.hpp"
#include "proto/logs/csv.hpp"
#include "server/commands/scorer.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {

void run_predict(PredictOptions options) {
  options.input.log.labels_unused = true;
  Scorer scorer(options.model);
  LogReader reader(options.input, scorer.fields());
  reader.refuse_as_output(options.out);
  OutputFile out(options.out);
  if (options.ids) out.write("line,id,p\n");
  if (options.json) out.write(R"({"p":[)");

  std::string text;
  for (Event event; reader.next(); out.write(text)) {
    double z = NAN;
    Verdict verdict = reader.decode(event);
    if (!verdict) verdict = scorer.score(event, z);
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
  out.commit();
}

}  // namespace clickodds
