#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/base/failure.hpp"
#include "core/traffic/feed.hpp"
#include "proto/events/event_writer.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

struct GenerateOptions {
  enum class Format : std::uint8_t { jsonl, vw, csv };
  static constexpr std::array<std::string_view, 3> format_names = {"jsonl", "vw", "csv"};

  TrafficSettings traffic;
  FeedSettings feed;
  std::uint64_t count = 100'000;
  Format format = Format::jsonl;
  std::string out = "-";
  std::string truth;  ///< Where to write the true probabilities, if anywhere.
};

// Generated names and values hold nothing that either of these formats would have to escape.

void append_generated_text(std::string& out, const Event& event) {
  out += event.kind == EventKind::positive ? "1" : "-1";
  if (event.weight != 1) out += fmt::format(" {}", event.weight);
  for (const Term& term : event.terms) ((out += " |").append(term.field) += ' ').append(term.value);
  out += '\n';
}

void append_generated_row(std::string& out, const Event& event, bool weighed, bool with_header) {
  if (with_header) {
    out += event.upstream_r ? "label,upstream_r" : "label";
    if (weighed) out += ",weight";
    for (const Term& term : event.terms) (out += ',').append(term.field);
    out += '\n';
  }
  out += event.kind == EventKind::positive ? '1' : '0';
  if (event.upstream_r) out += fmt::format(",{}", *event.upstream_r);
  if (weighed) out += fmt::format(",{}", event.weight);
  for (const Term& term : event.terms) (out += ',').append(term.value);
  out += '\n';
}

void run_generate(const GenerateOptions& options) {
  if (options.truth == options.out) throw UsageError("--truth and --out must differ");
  OutputFile out(options.out);
  std::optional<OutputFile> truth;
  if (!options.truth.empty()) truth.emplace(options.truth);

  Feed feed(options.traffic, options.feed);
  const bool weighed = options.feed.weighted || options.feed.counted != 0;
  Event event;
  std::string line;
  for (std::uint64_t i = 0; i < options.count; ++i, line.clear()) {
    const double p = feed.next(event);
    switch (options.format) {
      case GenerateOptions::Format::jsonl: append_json_line(line, event); break;
      case GenerateOptions::Format::vw: append_generated_text(line, event); break;
      case GenerateOptions::Format::csv: append_generated_row(line, event, weighed, i == 0); break;
    }
    out.write(line);
    if (truth) truth->write(fmt::format("{:.9g}\n", p));
  }
  if (truth) truth->commit();
  out.commit();
}

}  // namespace

void add_generate_command(CLI::App& app) {
  const auto options = std::make_shared<GenerateOptions>();
  TrafficSettings& traffic = options->traffic;
  CLI::App& command =
      *app.add_subcommand("generate", "Write ad-like traffic whose true probabilities are known");
  command.footer(
      "Example:\n  clickodds generate --count 1000000 --ctr 0.005 --format csv -o ads.csv");
  command.add_option("-n,--count", options->count, "How many events to write")
      ->check(between(0, 1e18));
  add_choice<GenerateOptions::Format>(command, "--format", options->format,
                                      GenerateOptions::format_names, "How to write them");
  add_ctr_flag(command, traffic.ctr);
  add_choice<Shape>(command, "--shape", traffic.shape, shape_names,
                    "9 readable fields, or 39 like Criteo's");
  command.add_option("--fields", traffic.fields, "Cut or repeat the shape to so many fields")
      ->check(between(1, 10'000))
      ->default_str("");
  command.add_option("--seed", traffic.seed, "Decides the events");
  command.add_option("--world", traffic.world, "Decides the true weights");
  add_upstream_r_flag(command, traffic.upstream_r);
  command.get_option("--upstream-r")
      ->description("Write only 1 in so many non-clicks. JSON and CSV say so on each event");
  command.add_flag("--price", traffic.price, "Add a number from 0 to 4 that raises the odds");
  command
      .add_option("--campaign-events", traffic.campaign_events,
                  "Add a campaign, which a new one replaces after so many events")
      ->default_str("");
  command
      .add_option("--day-events", traffic.day_events,
                  "Let the click rate and the hour go through a day in so many events")
      ->check(between(0, 1e15))
      ->default_str("");
  command
      .add_option("--ad-events", traffic.ad_events,
                  "Replace each ad by a new one after so many events")
      ->check(between(0, 1e15))
      ->default_str("");
  FeedSettings& feed = options->feed;
  CLI::Option* const weighted = command.add_flag(
      "--weighted", feed.weighted, "Give --upstream-r as the weight of the non-clicks");
  CLI::Option* const flush =
      command.add_option("--flush", feed.flush, "Keep clicks back, and write so many at once")
          ->check(between(1, 1e6))
          ->default_str("");
  command
      .add_option("--counted", feed.counted,
                  "Write a click row and a non-click row, with weights, for so many impressions")
      ->check(between(1, 1e6))
      ->default_str("")
      ->excludes(weighted, flush, "--upstream-r");
  command.add_option("-o,--out", options->out, "Where to write; - is standard output")
      ->type_name("FILE");
  command.add_option("--truth", options->truth, "Also write each event's true probability here")
      ->type_name("FILE");
  command.callback([options] { run_generate(*options); });
}

}  // namespace clickodds
