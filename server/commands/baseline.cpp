#include "server/commands/baseline.hpp"

#include <filesystem>
#include <fstream>

#include "core/base/failure.hpp"
#include "core/base/logistic.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/encoding.hpp"
#include "proto/datasets/words.hpp"
#include "proto/formats/model_file.hpp"

namespace clickodds {
namespace {

/// A pipe can be read only once, so it is taken for predictions.
bool is_model_file(const std::string& path) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return false;
  std::string start(model_format.magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == model_format.magic;
}

}  // namespace

Baseline::Baseline(const std::string& path) : name_(InputFile::name_of(path)) {
  if (is_model_file(path)) {
    model_.emplace(path);
    return;
  }
  try {
    lines_.emplace(as_utf8(file_.emplace(path).content(), {}));
  } catch (const Failure& error) {
    throw Failure("{}: {}", name_, error.what());
  }
}

void Baseline::widen(ExpectedFields& fields) const {
  if (!model_) return;
  const ExpectedFields& own = model_->expected_fields();
  if (own.flatten != fields.flatten) {
    throw UsageError(
        "only one of the models has --flatten, so they cannot share a reading of the "
        "logs: give --baseline what predict writes for it");
  }
  fields.widen(own);
}

std::string_view Baseline::look() {
  for (std::string_view raw; !(raw = lines_->look()).empty(); lines_->advance(raw.size(), 1)) {
    if (const std::string_view line = trimmed(content_of(raw).text); !line.empty()) return line;
  }
  return {};
}

std::string Baseline::take_line() {
  std::string line(look());
  if (line.empty()) throw Failure("{} ends before row {} of the logs", name_, rows_ + 1);
  lines_->advance(lines_->look().size(), 1);
  ++rows_;
  return line;
}

Verdict Baseline::score(const Event& event, std::uint64_t row, double& z) {
  const bool click = is_late_outcome(event.kind);
  if (model_) return click ? Verdict{} : model_->score(event, z);
  while (rows_ + 1 < row) take_line();
  if (click) {
    if (look() == "nan") take_line();  // As `predict` writes for it.
    rows_ = row;
    return {};
  }
  const std::string line = take_line();
  const double p = parse_number(line).value_or(NAN);
  if (!(p >= 0 && p <= 1)) {
    throw Failure("{} has {} for row {} of the logs, but must be a model, or have one p a line",
                  name_, excerpt(line), row);
  }
  z = std::clamp(logit(p), -max_logit, max_logit);
  return {};
}

void Baseline::finish(std::uint64_t rows) {
  if (model_) return;
  while (rows_ < rows) take_line();
  if (!look().empty()) throw Failure("{} has more lines than the logs' {} rows", name_, rows);
}

}  // namespace clickodds
