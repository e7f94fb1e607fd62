#include "server/commands/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "core/aggregates/consistency.hpp"
#include "core/aggregates/fitted_model.hpp"
#include "core/base/failure.hpp"
#include "proto/tables/table_reader.hpp"
#include "server/input/input_file.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {
namespace {

/// Reads a file, or all that is in a folder. Spark and Hive leave markers, checksums and
/// unfinished work beside their part files, under names that start with `_` or `.`.
void read_table_path(const std::filesystem::path& path, TableBuilder& builder) {
  if (is_directory(path)) {
    std::vector<std::filesystem::path> parts(std::filesystem::directory_iterator(path), {});
    std::ranges::sort(parts);
    for (const std::filesystem::path& part : parts) {
      if (part.filename().string().find_first_of("_.") != 0) read_table_path(part, builder);
    }
    return;
  }
  try {
    InputFile file(path);
    read_tables(file.content(), builder);
  } catch (const Failure& failure) {
    throw Failure("{}: {}", path.string(), failure.what());
  }
}

CountTables load_tables(const FitCommandOptions& options, const NameSet& ignored) {
  TableBuilder builder(ignored);
  for (const std::string& path : options.tables) read_table_path(path, builder);
  CountTables tables = std::move(builder).finish();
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

}  // namespace

void run_fit(const FitCommandOptions& options) {
  const FeatureSettings settings = options.features.over();
  settings.validate();
  if (options.json && options.out == "-") throw UsageError("--json and --out - share one output");
  OutputFile out(options.out);

  CountTables tables = load_tables(options, settings.ignore);
  FitOptions fitting = options.fit;
  fitting.memory_limit = options.memory;
  fitting.on_progress = tell;
  const TableFit fit = fit_tables(tables, fitting);
  tables.tables.clear();  // The model can use their memory.

  auto [model, names] =
      make_fitted_model(tables.fields, fit, options.features.bits, settings.ignore);
  State state{.model = std::move(model), .names = std::move(names)};
  state.configure({});
  save_model(state, out);
  print_fit(fit, options.json);
}

}  // namespace clickodds
