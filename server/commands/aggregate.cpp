#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "core/aggregates/noise.hpp"
#include "core/aggregates/row_counter.hpp"
#include "core/aggregates/table_builder.hpp"
#include "core/aggregates/tables.hpp"
#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "core/features/encoder.hpp"
#include "core/features/feed_check.hpp"
#include "core/features/log_check.hpp"
#include "proto/datasets/table_writer.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/commands/table_flags.hpp"
#include "server/engine/model_options.hpp"
#include "server/input/input_paths.hpp"
#include "server/input/log_reader.hpp"
#include "server/input/table_files.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

struct AggregateOptions {
  InputOptions input;
  TableOptions table;
  std::string out;
  FeatureOptions features;  ///< Its crosses are the pairs to count. None means all.
  RareValueRule rare;
  std::size_t folds = 2;
  double noise_sigma = 0;
  std::optional<std::uint64_t> seed;
  std::uint64_t memory = std::uint64_t{4} << 30;
  bool json = false;
};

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
        "field {0} holds amounts, and a table counts categories: leave it out with --ignore {0}, "
        "or use --flatten if it is a nested record",
        excerpt(field));
  }
  return {field, single.value};
}

/// The counter makes the pairs.
FeatureSettings without_crosses(FeatureSettings settings) {
  settings.crosses.clear();
  settings.cross_all = settings.cross_auto = false;
  return settings;
}

void set_categories(std::vector<FieldValue>& row, Encoder& encoder) {
  row.clear();
  for (const Single& single : encoder.singles()) row.push_back(as_category(single));
}

/// Returns the number of rows counted.
std::uint64_t count_logs(const InputOptions& input, const FeatureSettings& settings,
                         RowCounter& counter) {
  Encoder encoder(without_crosses(settings));
  FeedCheck check(settings);
  const ExpectedFields expected = ExpectedFields::of(settings);
  LogCheck log_check(expected.used, expected.ignored);
  LogReader reader(input, expected);
  std::vector<FieldValue> row;
  reader.for_each([&](const Event& event) -> Verdict {
    if (auto rejection = require_label(event)) return rejection;
    if (auto rejection = encoder.resolve(event.terms)) return rejection;
    check.observe(event);
    log_check.observe(event);
    set_categories(row, encoder);
    const bool clicked = event.kind == EventKind::positive;
    counter.add(row, clicked, event.weight * (clicked ? 1 : event.upstream_r.value_or(1)));
    return {};
  });
  for (const auto& [kind, message] : check.take_notices(encoder, true)) {
    if (kind != Warning::sorted_labels) tell("warning: " + message);  // Sums have no order.
  }
  for (const std::string& warning : log_check.judge_fields()) tell("warning: " + warning);
  return reader.row_count() - reader.bad_rows().count();
}

/// Returns the number of displays counted.
std::uint64_t count_reports(const AggregateOptions& options, const FeatureSettings& settings,
                            RowCounter& counter) {
  TableOptions table = options.table;
  table.ignored = settings.ignore;
  table.fields.insert(settings.bucket.begin(), settings.bucket.end());
  table.exact = settings.spelling.exact;
  table.decimal = options.input.log.decimal;
  TableReader reader(std::move(table), tell);
  read_table_files(options.input.files, options.input.log, reader);

  Encoder encoder(without_crosses(settings));
  std::vector<Term> terms;
  std::vector<FieldValue> row;
  SpellingCheck spellings(settings);
  double displays = 0;
  std::move(reader).for_each_report_row([&](auto values, std::string_view, CellCounts counts) {
    if (!(counts.positives >= 0 && counts.positives <= counts.count)) {
      throw Failure("no rows give {:g} clicks in {:g} displays", counts.positives, counts.count);
    }
    terms.clear();
    for (const auto& [field, value] : values) {
      append_term(terms, field, value);
      spellings.observe(field, value);
    }
    if (const auto rejection = encoder.resolve(terms)) throw Failure("{}", rejection->message);
    set_categories(row, encoder);
    counts.count += (counts.count - counts.positives) * (options.input.upstream_r - 1);
    counter.add_group(row, counts);
    displays += counts.count;
  });
  for (const std::string& warning : spellings.take_warnings()) tell("warning: " + warning);
  return std::llround(displays);
}

/// Counts the rows of logs or reports into tables.
void run_aggregate(AggregateOptions options) {
  const FeatureSettings settings = options.features.over();
  settings.validate();
  if (settings.cross_auto) {
    throw UsageError(
        "--pairs auto needs a learner to choose them: name the pairs, such as those "
        "that train --cross auto has chosen, or leave it out to count all");
  }
  if (options.json && options.out == "-") throw UsageError("--json and --out - share one output");
  options.input.files = files_under(options.input.files);  // Before the output appears among them.
  OutputFile out(options.out);

  std::mt19937_64 random = counting_randomness(options);
  const std::size_t memory_limit = options.memory;
  RowCounter counter({.pairs = {settings.crosses.begin(), settings.crosses.end()},
                      .folds = options.folds,
                      .seed = random(),
                      .memory_limit = memory_limit});
  const bool reports = !options.table.count_column.empty() ||
                       !options.table.clicks_column.empty() ||
                       holds_reports(options.input.files, options.input.log);
  const std::uint64_t rows = reports ? count_reports(options, settings, counter)
                                     : count_logs(options.input, settings, counter);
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

}  // namespace

void add_aggregate_command(CLI::App& app) {
  const auto [command, options] = add_command<AggregateOptions>(
      app, "aggregate", "Count logs or reports into tables, for fit",
      "day.csv.gz --bucket price --min-count 20 --out tables.csv", run_aggregate);
  command.add_option("-o,--out", options.out, "The tables, as CSV")->required()->type_name("FILE");
  FeatureOptions& features = options.features;
  add_list(command, "--pairs,--cross", features.cross, "A:B,...",
           "Count only these pairs of fields (default: all)");
  add_list(command, "--bucket", features.bucket, "FIELD,...",
           "Put these numbers in log-scale buckets");
  add_list(command, "--ignore", features.ignore, "FIELD,...", "Drop these fields");
  add_exact_flag(command, features);
  add_flatten_flag(command, features);
  command
      .add_option("--folds", options.folds,
                  "Split the rows at random; with 2 or more, fit can choose its penalties")
      ->check(between(1, max_table_folds));
  command
      .add_option("--noise-sigma", options.noise_sigma,
                  "Add Gaussian noise of this standard deviation to every number")
      ->check(between(0, 1e9));
  command.add_option("--seed", options.seed,
                     "Decides the folds and the noise. Whoever knows it can subtract the noise");
  add_table_flags(command, options);
  add_input_flags(command, options.input);
}

}  // namespace clickodds
