#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>

#include <fcntl.h>
#include <fmt/format.h>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"
#include "proto/events/event_writer.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/input_flags.hpp"
#include "server/commands/model_flags.hpp"
#include "server/engine/model_options.hpp"
#include "server/input/log_reader.hpp"
#include "server/io/file.hpp"
#include "server/reports/text.hpp"
#include "server/send/link.hpp"
#include "server/send/producer.hpp"

namespace clickodds {
namespace {

struct SendOptions {
  InputOptions input;
  FeatureOptions features;  ///< The daemon's, so that a table is read as `train` would read it.
  Destination to;
  std::string token_file;  ///< Without one, the token is CLICKODDS_TOKEN.
  double retry_for = 60;   ///< In seconds, after a break.
  bool json = false;
};

Hello fresh_hello(const SendOptions& options) {
  std::random_device random;
  Hello hello{.producer = fmt::format("send-{:08x}{:08x}{:08x}", random(), random(), random())};
  if (!options.token_file.empty()) {
    hello.token = trimmed(read_text_file(options.token_file));
    if (hello.token.find_first_of(" \t\n") != std::string::npos) {
      throw UsageError("{} must hold one token and nothing else, unlike the daemon's file",
                       options.token_file);
    }
  } else if (const char* const token = std::getenv("CLICKODDS_TOKEN")) {
    hello.token = token;
  }
  if (options.input.upstream_r != 1) hello.upstream_r = options.input.upstream_r;
  return hello;
}

/// Turns a line of the stream back into a file and a line. That takes only one number for each
/// file, because a blank line is sent for every line of it that holds no event.
class StreamMap {
 public:
  struct Place {
    std::string_view file;
    std::uint64_t line;
  };

  /// The lines of the stream before the reader's file, given how many it has so far.
  std::uint64_t start_of(const LogReader& reader, std::uint64_t lines) {
    if (std::exchange(file_count_, reader.file_count()) != reader.file_count()) {
      starts_.push_back({reader.file_name(), lines});
    }
    return starts_.back().after;
  }

  /// For a line that has been sent.
  [[nodiscard]] Place place_of(std::uint64_t line) const {
    const Start& start = *std::prev(std::ranges::lower_bound(starts_, line, {}, &Start::after));
    return {start.file, line - start.after};
  }

 private:
  struct Start {
    std::string file;
    std::uint64_t after;
  };

  std::vector<Start> starts_;
  std::size_t file_count_ = 0;
};

/// A row goes out as JSON, in which an amount is a nested object.
Verdict refuse_amounts(const Event& event) {
  const auto amount = std::ranges::find_if(
      event.terms, [](const Term& term) { return term.x != (term.value.empty() ? 0 : 1); });
  if (amount == event.terms.end()) return {};
  return reject(Cause::value,
                "a daemon with --flatten takes amounts such as {}:{} only as Vowpal Wabbit text",
                excerpt(amount->value), amount->x);
}

void send_rows(LogReader& reader, bool flatten, Producer& producer, StreamMap& map) {
  Event event;
  std::string converted;
  while (reader.next()) {
    const RowReader& rows = reader.current();
    auto [text, line_in_file] = rows.row();
    if (!rows.has_event_lines()) {
      // Part of the log is already learned, so a bad row does not stop the rest.
      Verdict verdict = reader.decode(event);
      if (!verdict && flatten) verdict = refuse_amounts(event);
      if (verdict) {
        reader.bad_rows().report(reader.file_name(), line_in_file, verdict->message);
        continue;
      }
      converted.clear();
      append_json_line(converted, event);
      text = converted;
    }
    const std::uint64_t line = map.start_of(reader, producer.lines()) + line_in_file;
    while (producer.lines() + 1 < line) producer.add({});
    producer.add(text);
  }
}

/// Returns when the daemon has acknowledged every line.
void run_send(const SendOptions& options) {
  ExpectedFields expected = ExpectedFields::of(options.features.over());
  expected.may_join = true;
  LogReader reader(options.input, std::move(expected));
  StreamMap map;
  Producer producer(options.to, fresh_hello(options), options.retry_for,
                    [&](std::uint64_t line, std::string_view message) {
                      const auto [file, line_in_file] = map.place_of(line);
                      reader.bad_rows().report(file, line_in_file, message);
                    });
  reader.expect_outcomes(Outcomes::from_list(producer.outcomes()));
  reader.while_waiting([&] { producer.keep_up(); });
  try {
    try {
      send_rows(reader, options.features.over().flatten, producer, map);
    } catch (const Failure&) {
      producer.finish();  // A log that cannot be read on is delivered as far as it was read.
      throw;
    }
    producer.finish();
  } catch (const std::exception&) {
    if (producer.acknowledged() > 0) {
      const auto [file, line] = map.place_of(producer.acknowledged());
      tell(fmt::format("note: the daemon has acknowledged everything up to {}:{}", file, line));
    }
    throw;
  }

  const std::uint64_t rejected = reader.bad_rows().count();
  const std::uint64_t accepted = reader.row_count() - rejected;
  if (options.json) {
    fmt::print("{{\"accepted\":{},\"rejected\":{}}}\n", accepted, rejected);
  } else {
    fmt::print("{}", aligned_text(
                         {{"accepted", count_text(accepted)}, {"rejected", count_text(rejected)}}));
  }
  reader.finish();
}

}  // namespace

void add_send_command(CLI::App& app) {
  const auto [command, options] = add_command<SendOptions>(
      app, "send", "Stream logs to a daemon, each event once, resuming after a break",
      "monday.jsonl.gz tuesday.csv --to 127.0.0.1:7600", run_send);
  command.add_option("--to", options.to.address, "The daemon's events port")
      ->type_name("HOST:PORT");
  command
      .add_option("--token-file", options.token_file,
                  "A file that holds the token (default: the variable CLICKODDS_TOKEN)")
      ->type_name("FILE");
  command.add_flag("--tls", options.to.tls, "Use TLS, trusting the system's authorities");
  command.add_option("--tls-ca", options.to.tls_ca, "Use TLS, trusting these certificates")
      ->type_name("FILE");
  command.add_option("--retry-for", options.retry_for, "How long to try again after a break")
      ->transform(as_seconds())
      ->type_name("DURATION");
  add_json_flag(command, options.json);
  command.option_defaults()->group("The daemon's own flags, which help in reading a table");
  add_feature_flags(command, options.features);
  remove_flag(command, "--bits");
  remove_flag(command, "--cross");
  add_input_flags(command, options.input);
}

}  // namespace clickodds
