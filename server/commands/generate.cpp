#include "server/commands/generate.hpp"

#include "core/base/failure.hpp"
#include "proto/events/event_writer.hpp"
#include "server/io/output_file.hpp"

namespace clickodds {
namespace {

// Generated names and values hold nothing that either of these formats would have to escape.

void append_generated_text(std::string& out, const Event& event) {
  out += event.kind == EventKind::positive ? "1" : "-1";
  for (const Term& term : event.terms) ((out += " |").append(term.field) += ' ').append(term.value);
  out += '\n';
}

void append_generated_row(std::string& out, const Event& event, bool with_header) {
  if (with_header) {
    out += event.upstream_r ? "label,upstream_r" : "label";
    for (const Term& term : event.terms) (out += ',').append(term.field);
    out += '\n';
  }
  out += event.kind == EventKind::positive ? '1' : '0';
  if (event.upstream_r) out += fmt::format(",{}", *event.upstream_r);
  for (const Term& term : event.terms) (out += ',').append(term.value);
  out += '\n';
}

}  // namespace

void run_generate(const GenerateOptions& options) {
  if (options.truth == options.out) throw UsageError("--truth and --out must differ");
  OutputFile out(options.out);
  std::optional<OutputFile> truth;
  if (!options.truth.empty()) truth.emplace(options.truth);

  Generator generator(options.traffic);
  Event event;
  std::string line;
  for (std::uint64_t i = 0; i < options.count; ++i, line.clear()) {
    const double p = generator.next(event);
    switch (options.format) {
      case GenerateOptions::Format::jsonl: append_json_line(line, event); break;
      case GenerateOptions::Format::vw: append_generated_text(line, event); break;
      case GenerateOptions::Format::csv: append_generated_row(line, event, i == 0); break;
    }
    out.write(line);
    if (truth) truth->write(fmt::format("{:.9g}\n", p));
  }
  if (truth) truth->commit();
  out.commit();
}

}  // namespace clickodds
