#include <optional>
#include <string>

#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/sampling/sampler.hpp"
#include "proto/datasets/line_source.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/output_file.hpp"
#include "server/reports/text.hpp"

namespace clickodds {
namespace {

struct SampleOptions {
  InputOptions input;
  FeatureOptions features;  ///< Only `flatten`, without which a nested row may be a bad one.
  SamplingSettings sampling;
  std::string out = "-";
};

/// Joins the rows of several files into one log, under one header.
class LogCopy {
 public:
  explicit LogCopy(const std::string& path) : out_(path) {}

  /// Call for every row, kept or not.
  void follow(const LogReader& reader) {
    if (std::exchange(file_count_, reader.file_count()) == reader.file_count()) return;
    const std::string_view header = reader.current().header();
    const std::string_view columns = content_of(header).text;
    const Format format = format_of(reader.current());
    if (!columns_) {
      columns_ = columns;
      format_ = format;
      write(header);
    } else if (format != format_) {
      throw Failure("{} does not have the first file's format: sample them one at a time",
                    reader.file_name());
    } else if (columns != columns_) {
      throw Failure("{} does not have the first file's header: sample them one at a time",
                    reader.file_name());
    }
  }

  void write(std::string_view raw) {
    out_.write(raw);
    if (!raw.empty() && !raw.ends_with('\n')) out_.write("\n");
  }

  void commit() { out_.commit(); }

 private:
  enum class Format : std::uint8_t { event_lines, flat_json, other };

  static Format format_of(const RowReader& rows) {
    if (rows.has_event_lines()) return Format::event_lines;
    const bool is_json = rows.header().empty() && content_of(rows.row().raw).first_mark() == '{';
    return is_json ? Format::flat_json : Format::other;
  }

  OutputFile out_;
  std::size_t file_count_ = 0;
  std::optional<std::string> columns_;
  Format format_ = Format::other;
};

/// Copies every click and 1 in r non-clicks: the ones that `train` keeps with the same seed.
void run_sample(const SampleOptions& options) {
  options.sampling.validate();
  Sampler sampler{options.sampling};
  InputOptions input = options.input;
  input.upstream_r = 1;  // So that a row has one only if it is its own.
  LogReader reader(input, ExpectedFields::of(options.features.over()));
  LogCopy copy(options.out);

  double clicks = 0;
  double negatives = 0;
  double kept_negatives = 0;
  reader.for_each([&](const Event& event) -> Verdict {
    if (auto rejection = require_label(event)) return rejection;
    if (event.upstream_r && sampler.r > 1) {
      throw Failure(
          "{}:{} has its own upstream_r, which a copy of the row would understate. Take it out of "
          "the log and give --upstream-r, or thin with train -r",
          reader.file_name(), reader.current().row().line);
    }
    copy.follow(reader);
    const bool label = event.kind == EventKind::positive;
    ++(label ? clicks : negatives);
    if (!sampler.keep(label, sampler.r)) return {};
    kept_negatives += label ? 0 : 1;
    copy.write(reader.current().row().raw);
    return {};
  });
  if (reader.row_count() == 0) throw Failure("the input has no events");
  copy.commit();
  tell(
      fmt::format("kept all {0} clicks and {1} of {2} non-clicks. Correct a learner's output with "
                  "rescale -r {3}, or give clickodds --upstream-r {3}",
                  count_text(clicks), count_text(kept_negatives), count_text(negatives),
                  sampler.r * options.input.upstream_r));
}

}  // namespace

void add_sample_command(CLI::App& app) {
  const auto [command, options] = add_command<SampleOptions>(
      app, "sample", "Thin a log's non-clicks, in its own format, for any other learner",
      "monday.svm -r 20 --out thin.svm", run_sample);
  command.add_option("-r,--r", options.sampling.r, "Keep 1 in R non-clicks")
      ->required()
      ->type_name("R")
      ->default_str("");
  command.add_option("--seed", options.sampling.seed, "Decides which non-clicks are kept");
  add_flatten_flag(command, options.features);
  add_out_flag(command, options.out);
  add_input_flags(command, options.input);
}

}  // namespace clickodds
