#include <algorithm>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "core/aggregates/consistency.hpp"
#include "core/aggregates/fit.hpp"
#include "core/aggregates/fitted_model.hpp"
#include "core/base/failure.hpp"
#include "proto/datasets/table_reader.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/commands/table_flags.hpp"
#include "server/engine/model_options.hpp"
#include "server/input/input_paths.hpp"
#include "server/input/table_files.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {
namespace {

struct FitCommandOptions {
  std::vector<std::string> tables;  ///< Files, and folders of them.
  LogOptions sheet;
  TableOptions table;
  std::string out;
  FeatureOptions features;  ///< Only `bits`, `ignore`, `exact` and `flatten`.
  RareValueRule rare;
  FitOptions fit;
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool json = false;
};

CountTables load_tables(const FitCommandOptions& options, const FeatureSettings& settings) {
  TableOptions table = options.table;
  table.ignored = settings.ignore;
  table.exact = settings.spelling.exact;
  table.decimal = options.sheet.decimal;
  table.noisy = options.fit.noise_sigma > 0;
  TableReader reader(std::move(table), tell);
  read_table_files(options.tables, options.sheet, reader);
  CountTables tables = std::move(reader).tables();
  // Before merging, while each cell still has the noise that was declared.
  for (const std::string& warning : check_consistency(tables, options.fit.noise_sigma)) {
    tell("warning: " + warning);
  }
  merge_rare_values(tables, options.rare);
  return tables;
}

void print_fit(const TableFit& fit, bool json) {
  const auto& [problem, solver, solution] = fit;
  const auto [rows, positives] = problem.total;
  if (json) {
    fmt::print(R"({{"rows":{:.10g},"positives":{:.10g},"fields":{},"cells":{},"chains":{},)"
               R"("iterations":{},"l2_single":{},"l2_pair":{}}})"
               "\n",
               rows, positives, problem.fields(), problem.cells(), solver.chains, solver.iterations,
               solver.penalties.single, solver.penalties.pair);
    return;
  }
  tell(fmt::format("fitted {} fields to {:.0f} rows with {:.0f} clicks", problem.fields(), rows,
                   positives));
}

/// Learns a model from count tables.
void run_fit(FitCommandOptions options) {
  const FeatureSettings settings = options.features.over();
  settings.validate();
  if (options.json && options.out == "-") throw UsageError("--json and --out - share one output");
  options.tables = files_under(options.tables);  // Before the output appears among them.
  OutputFile out(options.out);

  CountTables tables = load_tables(options, settings);
  FitOptions fitting = options.fit;
  fitting.memory_limit = options.memory;
  fitting.on_progress = tell;
  const TableFit fit = fit_tables(tables, fitting);
  tables.tables.clear();  // The model can use their memory.

  auto [model, names] = make_fitted_model(tables.fields, fit, options.features.bits, settings);
  State state{.model = std::move(model), .names = std::move(names)};
  state.configure({});
  save_model(state, out);
  print_fit(fit, options.json);
}

}  // namespace

void add_fit_command(CLI::App& app) {
  const auto [command, options] =
      add_command<FitCommandOptions>(app, "fit", "Learn a model from count tables or reports alone",
                                     "tables.csv --out day.model", run_fit);
  command
      .add_option("tables", options.tables,
                  "Files (plain, gzip, zstd or Parquet), or folders of them")
      ->required()
      ->type_name("FILE")
      ->default_str("");
  command.add_option("-o,--out", options.out, "The model")->required()->type_name("FILE");
  FitOptions& fit = options.fit;
  command
      .add_option("--noise-sigma", fit.noise_sigma,
                  "The standard deviation of the noise on each number in the tables")
      ->check(between(0, 1e9));
  command
      .add_option("--l2-single", fit.l2_single,
                  "The penalty on single values (default: chosen from the folds, or 3)")
      ->check(between(1e-6, 1e12));
  command
      .add_option("--l2-pair", fit.l2_pair,
                  "The penalty on pairs (default: chosen from the folds, or 200)")
      ->check(between(1e-6, 1e12));
  command
      .add_option("--chains", fit.chains,
                  "More are slower and more exact (default: 4096 to 40960, by size)")
      ->check(between(1, 1e8));
  command.add_option("--iterations", fit.iterations, "(default: 200, or 80 for large tables)")
      ->check(between(1, 1e7));
  command.add_option("--step", fit.step, "Scales the step size; lower it if the fit diverges")
      ->check(between(1e-6, 1e3));
  fit.threads = std::max(std::thread::hardware_concurrency(), 1U);
  command.add_option("--threads", fit.threads, "They do not change the result")
      ->check(between(1, 1024));
  command.add_option("--seed", fit.seed, "The same seed and tables give the same model");
  command.add_option("--bits", options.features.bits,
                     "The model has 2^bits slots (default: 22 or 23, by size)");
  add_list(command, "--ignore", options.features.ignore, "FIELD,...",
           "Leave out these fields or columns, and have the model drop them");
  add_exact_flag(command, options.features);
  add_flatten_flag(command, options.features);
  add_table_flags(command, options);
  add_sheet_flags(command, options.sheet);
}

}  // namespace clickodds
