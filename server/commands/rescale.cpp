#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "core/sampling/sampler.hpp"
#include "proto/datasets/csv.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/line_source.hpp"
#include "proto/datasets/words.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/input/input_file.hpp"
#include "server/input/input_paths.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

struct RescaleOptions {
  std::vector<std::string> files = {"-"};
  double r = 1;
  std::string column;  ///< A name or a number from 1. Needed when a line has several.
  bool logits = false;
  std::string out = "-";
};

/// Finds q in each line of another learner's predictions. Its first line shows how.
class ScoreColumn {
 public:
  ScoreColumn(std::string_view first_line, const std::string& wanted)
      : splitter_(delimiter_of(first_line)) {
    splitter_.split(first_line);
    const auto cells = splitter_.cells();
    const auto find = [&](std::string_view name) -> std::size_t {
      return std::ranges::find_if(cells, [&](auto cell) { return same_word(cell, name); }) -
             cells.begin();
    };
    if (cells[0] == "labels" && cells.size() > 1) {
      // LIBLINEAR and LIBSVM with -b 1: a column for each class, in the order that they name.
      index_ = find(wanted.empty() ? "1" : wanted);
      has_header_ = true;
    } else if (wanted.empty()) {
      if (cells.size() > 1) throw Failure("the line has several values: choose with --column");
    } else if (const auto number = parse_number(wanted);
               number && std::ranges::all_of(wanted, is_digit)) {
      index_ = static_cast<std::size_t>(std::min<double>(*number, cells.size() + 1)) - 1;
    } else {
      index_ = find(wanted);
    }
    if (index_ >= cells.size())
      throw Failure("there is no column {}", wanted.empty() ? "1" : wanted);
    const std::string_view first = cells[index_];
    has_header_ |=
        !first.empty() && !is_digit(first[0]) && !parse_number(first) && !means_missing(first);
    width_ = cells.size();
  }

  [[nodiscard]] bool has_header() const { return has_header_; }

  std::string_view of(std::string_view line) {
    splitter_.split(line);
    const auto cells = splitter_.cells();
    if (cells.size() == width_) return cells[index_];
    throw Failure("the line has {} values, but the first has {}", cells.size(), width_);
  }

 private:
  static char delimiter_of(std::string_view line) {
    const std::size_t found = line.find_first_of("\t;,");
    return found != line.npos ? line[found] : ' ';
  }

  CsvSplitter splitter_;
  std::size_t index_ = 0;
  std::size_t width_ = 0;
  bool has_header_ = false;
};

double rescaled(std::string_view text, const RescaleOptions& options) {
  const double score = parse_number(text).value_or(NAN);
  if (std::isnan(score)) throw Failure("{} is not a number", excerpt(text));
  if (options.logits) return sigmoid(score - std::log(options.r));
  if (score >= 0 && score <= 1) return rescale(score, options.r);
  throw Failure("{} is not a probability; for raw scores, use --logits", excerpt(text));
}

void rescale_file(const std::string& path, const RescaleOptions& options, OutputFile& out) {
  std::string where = InputFile::name_of(path);
  std::optional<LineSource> lines;
  try {
    InputFile file(path);
    lines.emplace(as_utf8(file.content(), {}));
    std::optional<ScoreColumn> column;
    for (std::string_view raw; !(raw = lines->look()).empty(); lines->advance(raw.size(), 1)) {
      const std::string_view line = trimmed(content_of(raw).text);
      if (line.empty()) continue;
      if (!column && column.emplace(line, options.column).has_header()) continue;
      out.write(fmt::format("{:.9g}\n", rescaled(column->of(line), options)));
    }
  } catch (const Failure& error) {
    if (lines) where += fmt::format(":{}", lines->line_number());
    throw Failure("{}: {}", where, error.what());
  }
}

/// Turns each q, from a learner of sampled traffic, into the p of the original traffic.
void run_rescale(const RescaleOptions& options) {
  SamplingSettings{.r = options.r}.validate();
  const std::vector<std::string> files = files_under(options.files);
  OutputFile out(options.out);
  for (const std::string& path : files) rescale_file(path, options, out);
  out.commit();
}

}  // namespace

void add_rescale_command(CLI::App& app) {
  const auto [command, options] = add_command<RescaleOptions>(
      app, "rescale", "Turn the q of a learner of sampled logs into the true probability p",
      "q.txt -r 20 --out p.txt", run_rescale);
  command.add_option("files", options.files, "One q a line, or what LIBLINEAR's -b 1 writes")
      ->type_name("FILE");
  command.add_option("-r,--r", options.r, "The learner saw 1 in R non-clicks")
      ->required()
      ->type_name("R")
      ->default_str("");
  command.add_option("--column", options.column, "Where q is, if a line has more than q")
      ->type_name("NAME|NUMBER");
  command.add_flag("--logits", options.logits, "The input is raw scores, not probabilities");
  add_out_flag(command, options.out);
}

}  // namespace clickodds
