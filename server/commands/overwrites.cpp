#include "server/commands/overwrites.hpp"

#include <filesystem>
#include <string>
#include <vector>

#include "core/base/failure.hpp"
#include "server/input/input_file.hpp"
#include "server/input/input_paths.hpp"

namespace clickodds {

void refuse_overwrites(const CLI::App& command) {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs = {"/dev/stdout"};  // The shell may have appended it to a file.
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_type_name().starts_with("FILE")) continue;
    const std::string flag = option->get_name();
    if (flag == "--model" && command.get_name() == "train") continue;
    const bool writes = flag == "--out" || flag == "--html" || flag == "--truth";
    std::vector<std::string> paths = option->results();
    if (option->get_positional())
      paths = files_under(paths.empty() ? std::vector<std::string>{"-"} : paths);
    std::ranges::move(paths, std::back_inserter(writes ? outputs : inputs));
  }
  for (const std::string& output : outputs) {
    std::error_code missing;
    if (output == "-" || !std::filesystem::is_regular_file(output, missing)) continue;
    for (const std::string& input : inputs) {
      if (std::filesystem::equivalent(input == "-" ? "/dev/stdin" : input, output, missing)) {
        throw UsageError("the output would replace the input {}", InputFile::name_of(input));
      }
    }
  }
}

}  // namespace clickodds
