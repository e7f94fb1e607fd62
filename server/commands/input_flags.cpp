#include "server/commands/input_flags.hpp"

#include <map>

#include "core/base/failure.hpp"
#include "proto/datasets/sheet_layout.hpp"
#include "server/commands/flags.hpp"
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

CLI::Option* in_input_group(CLI::Option* option) {
  return option->group("Input");
}

char delimiter_named(const std::string& name) {
  if (name == "tab" || name == "\\t") return '\t';
  if (name.size() == 1 && name != "\"" && name != "\n") return name[0];
  throw UsageError("--delimiter must be one character or the word tab, not {}", name);
}

}  // namespace

void add_sheet_flags(CLI::App& command, LogOptions& log) {
  in_input_group(add_list(command, "--columns", log.columns, "NAME,...",
                          "The columns of a table that has no header"));
  in_input_group(
      command.add_option_function<std::string>(
          "--delimiter", [&log](const auto& name) { log.delimiter = delimiter_named(name); },
          "What is between cells (default: a comma, semicolon, tab, | or ^, as detected)"))
      ->type_name("CHARACTER");
  in_input_group(add_input_choice(command, "--decimal", log.decimal,
                                  {{"point", DecimalMark::point}, {"comma", DecimalMark::comma}},
                                  "A table's decimal mark (default: detected)"));
  in_input_group(command.add_option("--encoding", log.encoding,
                                    "Such as windows-1251 or Shift_JIS (default: detected)"))
      ->type_name("NAME");
}

void add_input_flags(CLI::App& command, InputOptions& options) {
  LogOptions& log = options.log;
  command
      .add_option("files", options.files,
                  "Logs (plain, gzip, zstd or Parquet), or folders of them; - is standard input")
      ->required()
      ->type_name("FILE")
      ->default_str("");
  in_input_group(
      add_input_choice(command, "--format", log.format,
                       {{"jsonl", LogFormat::jsonl},
                        {"vw", LogFormat::vw},
                        {"libsvm", LogFormat::libsvm},
                        {"libffm", LogFormat::libsvm},
                        {"csv", LogFormat::csv},
                        {"tsv", LogFormat::tsv},
                        {"criteo", LogFormat::criteo}},
                       "The format, if detecting it goes wrong; criteo is never detected"));
  in_input_group(command.add_option("--label", log.label,
                                    "The label's column or key (default: label, click or clicked)"))
      ->type_name("COLUMN");
  CLI::Option* const positive =
      in_input_group(add_list(command, "--positive", log.positive, "VALUE,...",
                              "The labels that mean a click, if not 1, yes or true"));
  in_input_group(add_list(command, "--negative", log.negative, "VALUE,...",
                          "The labels that mean none, if there are several"))
      ->needs(positive);
  in_input_group(
      command.add_option("--weight", log.weight,
                         "The column that says how much an event counts (default: weight)"))
      ->type_name("COLUMN");
  const auto set_split = [&log](const std::vector<std::string>& lists) {
    for (const std::string& list : lists) {
      if (list.size() < 3 || list[list.size() - 2] != '=') {
        throw UsageError("--split takes a column, = and one character, as in tags=^, not {}", list);
      }
      log.split[list.substr(0, list.size() - 2)] = list.back();
    }
  };
  in_input_group(command.add_option_function<std::vector<std::string>>(
                     "--split", set_split, "A column of lists, and what is between their values"))
      ->allow_extra_args(false)
      ->type_name("COLUMN=CHARACTER");
  add_sheet_flags(command, log);
  in_input_group(
      command.add_flag("--no-header", log.no_header, "Name a table's columns 1, 2, 3, ..."))
      ->excludes("--columns");
  add_upstream_r_flag(command, options.upstream_r);
  in_input_group(command.get_option("--upstream-r"));
  in_input_group(command.add_flag("--skip-bad-rows", options.skip_bad_rows,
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
