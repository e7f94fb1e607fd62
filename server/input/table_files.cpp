#include "server/input/table_files.hpp"

#include <filesystem>

#include "core/base/failure.hpp"
#include "proto/datasets/csv_sheet.hpp"
#include "proto/datasets/json_sheet.hpp"
#include "proto/datasets/schema.hpp"
#include "proto/datasets/words.hpp"
#include "server/input/input_file.hpp"
#include "server/input/input_paths.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

std::unique_ptr<Sheet> open_sheet(InputFile& file, LogOptions options,
                                  const CountFamiliar& familiar, const Remark& remark) {
  if (auto parquet = file.as_parquet()) return parquet;
  ReadBytes read = file.content();
  options.encoding = stream_encoding(read, options.encoding);
  LineSource lines(as_utf8(std::move(read), options.encoding));
  if (trimmed(content_of(lines.look()).text).starts_with('{'))
    return std::make_unique<JsonSheet>(std::move(lines));
  return std::make_unique<CsvSheet>(std::move(lines), options, familiar, remark);
}

}  // namespace

void read_table_files(const std::vector<std::string>& paths, const LogOptions& options,
                      TableReader& reader) {
  const std::vector<std::string> files = files_under(paths);
  note_partitions(files);
  for (const std::string& path : files) {
    const std::string name = InputFile::name_of(path);
    const auto note = [&](const std::string& text) {
      tell(fmt::format("{}: note: {}", name, text));
    };
    try {
      InputFile file(path);
      reader.read(*open_sheet(file, options, reader.familiar(), note), name);
    } catch (const Failure& failure) {
      throw Failure("{}: {}", name, failure.what());
    }
  }
}

bool holds_reports(const std::vector<std::string>& paths, const LogOptions& options) {
  const std::string path = files_under(paths).front();
  if (!options.label.empty() || path == "-" || !std::filesystem::is_regular_file(path))
    return false;
  const TableOptions usual;
  const auto familiar = [&](auto names) { return TableHeader::count_familiar(names, usual); };
  try {
    InputFile file(path);
    const auto sheet = open_sheet(file, options, familiar, [](const std::string&) {});
    const std::vector<std::string_view> names = sheet->shape().names();
    return TableHeader::suggests_report(names) && Schema(options, {}).count_familiar(names) == 0;
  } catch (const Failure&) {
    return false;  // Reading it as a log names the cause.
  }
}

}  // namespace clickodds
