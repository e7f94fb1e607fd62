#include "server/commands/input_flags.hpp"

#include <map>

#include "core/base/failure.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "server/commands/model_flags.hpp"

namespace clickodds {
namespace {

template <class Value>
CLI::Option* add_input_choice(CLI::App& command, const std::string& flag, Value& value,
                              const std::map<std::string, Value>& choices,
                              const std::string& help) {
  const auto set = [&value, choices](const std::string& name) { value = choices.at(name); };
  return command.add_option_function<std::string>(flag, set, help)
      ->check(CLI::IsMember(choices))
      ->type_name("");
}

char delimiter_named(const std::string& name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name.size() == 1 && name != "\"" && name != "\n") return name[0];
  throw UsageError("--delimiter must be one character or the word tab, not {}", name);
}

}  // namespace

void add_input_flags(CLI::App& command, InputOptions& options) {
  LogOptions& log = options.log;
  const auto input = [](CLI::Option* option) { return option->group("Input"); };
  const auto add_list = [&](const char* flag, std::vector<std::string>& list, const char* help) {
    return input(command.add_option(flag, list, help))
        ->delimiter(',')
        ->allow_extra_args(false)
        ->default_str("");
  };

  command.add_option("files", options.files, "Logs, plain, gzip or zstd; - is standard input")
      ->required()
      ->type_name("FILE")
      ->default_str("");
  input(add_input_choice(command, "--format", log.format,
                         {{"jsonl", LogFormat::jsonl},
                          {"vw", LogFormat::vw},
                          {"libsvm", LogFormat::libsvm},
                          {"csv", LogFormat::csv},
                          {"tsv", LogFormat::tsv},
                          {"criteo", LogFormat::criteo}},
                         "The format, if detecting it goes wrong; criteo is never detected"));
  input(command.add_option("--label", log.label,
                           "The label's column or key (default: label, click or clicked)"))
      ->type_name("COLUMN");
  CLI::Option* const positive =
      add_list("--positive", log.positive, "The labels that mean a click, if not 1, yes or true")
          ->type_name("VALUE,...");
  add_list("--negative", log.negative, "The labels that mean none, if there are several")
      ->type_name("VALUE,...")
      ->needs(positive);
  input(command.add_option("--weight", log.weight,
                           "The column that says how much an event counts (default: weight)"))
      ->type_name("COLUMN");
  CLI::Option* const columns =
      add_list("--columns", log.columns, "The columns of a table that has no header")
          ->type_name("NAME,...");
  input(command.add_flag("--no-header", log.no_header, "Name a table's columns 1, 2, 3, ..."))
      ->excludes(columns);
  input(command.add_option_function<std::string>(
            "--delimiter", [&log](const auto& name) { log.delimiter = delimiter_named(name); },
            "What is between cells (default: a comma, semicolon, tab or |, as detected)"))
      ->type_name("CHARACTER");
  input(add_input_choice(command, "--decimal", log.decimal,
                         {{"point", DecimalMark::point}, {"comma", DecimalMark::comma}},
                         "A table's decimal mark (default: detected)"));
  input(command.add_option("--encoding", log.encoding,
                           "As iconv names it (default: UTF-8, UTF-16 or Windows-1252, detected)"))
      ->type_name("NAME");
  add_upstream_r_flag(command, options.upstream_r);
  input(command.get_option("--upstream-r"));
  input(command.add_flag("--skip-bad-rows", options.skip_bad_rows,
                         "Report bad rows and go on, instead of failing"));
}

void apply_format_defaults(LogFormat format, FeatureOptions& features) {
  if (format != LogFormat::criteo) return;
  for (std::string& field : criteo_count_fields()) {
    if (std::ranges::count(features.numeric, field) == 0)
      features.bucket.push_back(std::move(field));
  }
}

}  // namespace clickodds
