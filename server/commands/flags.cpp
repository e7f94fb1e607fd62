#include "server/commands/flags.hpp"

#include <cmath>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/features/event.hpp"

namespace clickodds {

CLI::Option* as_list(CLI::Option* option, const std::string& type) {
  return option->delimiter(',')->allow_extra_args(false)->type_name(type)->default_str("");
}

CLI::Option* add_size(CLI::App& command, const std::string& flag, std::uint64_t& bytes,
                      const std::string& help) {
  return command.add_option(flag, bytes, help)
      ->check(between(0, 1e18))
      ->transform(CLI::AsSizeValue(false).description(""))
      ->type_name("SIZE")
      ->default_str(fmt::format("{}MiB", bytes >> 20));
}

CLI::Validator as_seconds() {
  const auto convert = [](std::string& text) -> std::string {
    constexpr std::array<std::pair<std::string_view, double>, 6> units = {
        {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"d", 86'400}, {"", 1}}};
    const auto [unit, seconds] =
        *std::ranges::find_if(units, [&](const auto& u) { return text.ends_with(u.first); });
    const double value =
        parse_number(text.substr(0, text.size() - unit.size())).value_or(NAN) * seconds;
    if (!(value >= 0 && value <= max_multiplier)) {
      return fmt::format("must be a duration such as 30s, 10m or 2h, not {}", text);
    }
    text = fmt::to_string(value);
    return {};
  };
  return {convert, ""};
}

CLI::Validator between(double low, double high) {
  const auto check = [=](const std::string& text) -> std::string {
    const double value = parse_number(text).value_or(NAN);
    if (value >= low && value <= high) return {};
    return fmt::format("must be from {} to {}, not {}", low, high, text);
  };
  return {check, ""};
}

CLI::Option* add_duration(CLI::App& command, const std::string& flag, double& seconds,
                          const std::string& help) {
  return command.add_option(flag, seconds, help)->transform(as_seconds())->type_name("DURATION");
}

CLI::Option* add_list(CLI::App& command, const std::string& flag, std::vector<std::string>& list,
                      const std::string& type, const std::string& help) {
  return as_list(command.add_option(flag, list, help), type);
}

void add_model_file_flag(CLI::App& command, std::string& path) {
  command.add_option("--model", path, "The model file")->required()->type_name("FILE");
}

void add_out_flag(CLI::App& command, std::string& path) {
  command.add_option("-o,--out", path, "Where to write; - is standard output")->type_name("FILE");
}

void add_ctr_flag(CLI::App& command, double& ctr) {
  command.add_option("--ctr", ctr, "The share of events that are clicks")
      ->check(between(1e-6, 0.999));
}

CLI::Option* add_json_flag(CLI::App& command, bool& json) {
  return command.add_flag("--json", json, "Give the results as one JSON object");
}

void remove_flag(CLI::App& command, const std::string& flag) {
  command.remove_option(command.get_option(flag));
}

}  // namespace clickodds
