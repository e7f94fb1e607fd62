#include "server/commands/aggregate.hpp"

#include <fmt/format.h>

#include <random>
#include <vector>

#include "core/aggregates/noise.hpp"
#include "core/aggregates/row_counter.hpp"
#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/encoder.hpp"
#include "proto/tables/table_writer.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

/// Noise that can be repeated can be subtracted, so only a seed makes it repeatable.
std::mt19937_64 counting_randomness(const AggregateOptions& options) {
  if (options.seed || options.noise_sigma == 0) return std::mt19937_64(options.seed.value_or(0));
  std::random_device entropy;
  std::seed_seq seed{entropy(), entropy(), entropy(), entropy(), entropy(), entropy()};
  return std::mt19937_64(seed);
}

FieldValue as_category(const Single& single) {
  const std::string& field = single.field->name;
  if (field.empty()) {
    throw Failure("the feature {} has no field, and tables are kept by field",
                  excerpt(single.value));
  }
  if (single.x != 1 || single.value.empty()) {
    throw Failure(
        "field {0} holds amounts, and a table counts categories: leave it out with --ignore {0}",
        excerpt(field));
  }
  return {field, single.value};
}

/// Returns the number of rows counted.
std::uint64_t count_logs(const InputOptions& input, const FeatureSettings& settings,
                         RowCounter& counter) {
  Encoder encoder({.bucket = settings.bucket, .ignore = settings.ignore});
  LogReader reader(input, ExpectedFields::of(settings));
  std::vector<FieldValue> row;
  reader.for_each([&](const Event& event) -> Verdict {
    if (auto rejection = require_label(event)) return rejection;
    if (auto rejection = encoder.resolve(event.terms)) return rejection;
    row.clear();
    for (const Single& single : encoder.singles()) row.push_back(as_category(single));
    const bool clicked = event.kind == EventKind::positive;
    counter.add(row, clicked, event.weight * (clicked ? 1 : event.upstream_r.value_or(1)));
    return {};
  });
  return reader.row_count() - reader.bad_rows().count();
}

}  // namespace

void run_aggregate(const AggregateOptions& options) {
  const FeatureSettings settings = options.features.over();
  settings.validate();
  if (options.json && options.out == "-") throw UsageError("--json and --out - share one output");
  OutputFile out(options.out);

  std::mt19937_64 random = counting_randomness(options);
  const std::size_t memory_limit = options.memory;
  RowCounter counter({.pairs = {settings.crosses.begin(), settings.crosses.end()},
                      .folds = options.folds,
                      .seed = random(),
                      .memory_limit = memory_limit});
  const std::uint64_t rows = count_logs(options.input, settings, counter);
  CountTables tables = std::move(counter).finish();
  if (tables.fields.empty()) throw Failure("there is nothing to count: no row has a feature");
  merge_rare_values(tables, options.rare);
  if (options.noise_sigma > 0) add_noise(tables, options.noise_sigma, random, memory_limit);
  write_tables(tables, [&](std::string_view text) { out.write(text); });
  out.commit();

  if (options.json) {
    fmt::print(R"({{"rows":{},"fields":{},"tables":{},"folds":{},"cells":{}}})"
               "\n",
               rows, tables.fields.size(), tables.tables.size(), tables.folds,
               tables.listed_cells());
    return;
  }
  tell(fmt::format("counted {} rows into {} tables of {} cells in all. The largest fields are {}",
                   rows, tables.tables.size(), tables.listed_cells(), tables.largest_fields()));
}

}  // namespace clickodds
