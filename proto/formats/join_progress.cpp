#include "proto/formats/join_progress.hpp"

#include <nlohmann/json.hpp>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"

namespace clickodds {
namespace {

constexpr const char* join_format_key = "clickodds_join";
constexpr int join_format_version = 1;

/// Calls `visit(key, member)` for each number. Released workers depend on every line.
void list_numbers(auto& progress, const auto& visit) {
  visit("replay_from", progress.replay_from);
  visit("first_click", progress.first_click);
  visit("oldest_offset", progress.oldest.offset);
  visit("oldest_line", progress.oldest.line);
  visit("mark_offset", progress.mark.offset);
  visit("clock", progress.mark.clock);
  visit("timed", progress.mark.timed);
  auto& horizon = progress.mark.horizon;
  visit("latest", horizon.latest);
  visit("lines", horizon.lines);
  visit("steps", horizon.steps);
  visit("leap_lines", horizon.leap.lines);
  visit("leap_ts", horizon.leap.ts);
  visit("leap_clock", horizon.leap.clock);
}

}  // namespace

std::string write_join_progress(const JoinProgress& progress) {
  nlohmann::json json = {{join_format_key, join_format_version}};
  list_numbers(progress, [&](const char* key, const auto& member) { json[key] = member; });
  for (const auto& [name, source] : progress.mark.horizon.sources)  // At most one.
    json["source"] = {source.ts, source.heard, source.offset, source.last};
  return json.dump();
}

JoinProgress read_join_progress(std::int64_t offset, std::string_view metadata) {
  JoinProgress progress = JoinProgress::starting_at(offset);
  if (metadata.ends_with('\0')) metadata.remove_suffix(1);  // Python's client adds one.
  if (metadata.empty()) return progress;
  try {
    const auto json = nlohmann::json::parse(metadata);
    if (const auto& version = json.at(join_format_key); version != join_format_version) {
      throw Failure("it was committed by a later release, in version {} of the format",
                    excerpt(version.dump()));
    }
    list_numbers(progress, [&]<class T>(const char* key, T& member) {
      const nlohmann::json& value = json.at(key);
      if (std::is_integral_v<T> && value.is_number_float())
        throw Failure("its {} is not a whole number", key);
      value.get_to(member);
    });
    if (json.contains("source")) {
      const auto [ts, heard, behind, last] = json["source"].get<std::array<double, 4>>();
      progress.mark.horizon.sources[""] = {ts, heard, behind, last};
    }
  } catch (const nlohmann::json::exception&) {
    throw Failure("it was not committed by a join worker: {}", excerpt(metadata));
  }
  if (progress.replay_from < 0 || progress.replay_from > progress.mark.offset ||
      progress.mark.offset > progress.oldest.offset || progress.oldest > LinePlace{offset}) {
    throw Failure("its metadata does not fit the offset {}", offset);
  }
  return progress;
}

}  // namespace clickodds
