#include <string>

#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/model/coefficients.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"
#include "server/reports/coefficients.hpp"

namespace clickodds {
namespace {

struct CoefficientsOptions {
  std::string model;
  CoefficientQuery query;
  std::string out = "-";
  bool pairs = false;
  bool json = false;
};

void run_coefficients(const CoefficientsOptions& options) {
  const State state = load_model(options.model);
  const Coefficients list = list_coefficients(state.model, state.names, options.query);
  if (options.pairs && !list.pairs)
    throw UsageError("--pairs needs a model that was learned with --cross auto or --interactions");
  OutputFile out(options.out);
  const auto write = [&](std::string_view text) { out.write(text); };
  if (options.json) {
    write_coefficients_json(list, state.model.head.version, write);
  } else if (options.pairs) {
    write_pairs_csv(*list.pairs, write);
  } else {
    write_coefficients_csv(list, write);
  }
  out.commit();
  if (options.pairs) return;

  if (!list.whole_model)
    tell("note: these weights are not the whole model, which has interactions too: see --pairs");
  if (options.query.field && options.query.top > 0 && list.strongest.empty()) {
    tell(fmt::format("warning: the model has no field named {}", *options.query.field));
  }
  if (list.unnamed_slots > 0) {
    tell(
        fmt::format("note: {} weights are not listed, because their names were dropped to bound "
                    "memory",
                    list.unnamed_slots));
  }
  if (list.colliding > 0) {
    tell(fmt::format(
        "note: {} of the {} named features collide with another, so not each has its own weight; "
        "more --bits make that rarer",
        list.colliding, list.named));
  }
}

}  // namespace

void add_coefficients_command(CLI::App& app) {
  const auto [command, options] = add_command<CoefficientsOptions>(
      app, "coefficients", "List a model's weights by name as CSV, the strongest first",
      "--model ctr.model --field site --top 20", run_coefficients);
  add_model_file_flag(command, options.model);
  command.add_option("--top", options.query.top, "Only so many")
      ->check(between(0, max_multiplier))
      ->default_str("");
  command.add_option("--field", options.query.field, "Only those of this field, or cross A:B");
  command.add_flag("--pairs", options.pairs, "List the pairs of fields that act together instead");
  add_out_flag(command, options.out);
  add_json_flag(command, options.json);
}

}  // namespace clickodds
