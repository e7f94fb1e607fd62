#include "server/input/log_reader.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "core/base/failure.hpp"
#include "server/input/input_paths.hpp"
#include "server/input/merged_rows.hpp"
#include "server/input/open_file.hpp"

namespace clickodds {
namespace {

/// 0 if any is a pipe.
std::uint64_t total_size(const std::vector<std::string>& paths) {
  std::uint64_t total = 0;
  for (const std::string& path : paths) {
    if (path == "-" || !std::filesystem::is_regular_file(path)) return 0;
    total += std::filesystem::file_size(path);
  }
  return total;
}

}  // namespace

void BadRows::report(std::string_view file, std::uint64_t line, std::string_view message) {
  if (++count_ <= most_shown && !quiet_) tell(fmt::format("{}:{}: {}", file, line, message));
}

void BadRows::settle(std::uint64_t rows) const {
  if (count_ == 0) return;
  if (count_ >= rows) throw Failure("none of the {} rows read is good", rows);
  if (!allowed_) {
    throw Failure("bad rows: {} of the {} read. Mend them, or allow them with --skip-bad-rows",
                  count_, rows);
  }
  if (!quiet_) tell(fmt::format("bad rows skipped: {} of {}", count_, rows));
}

LogReader::LogReader(const InputOptions& options, ExpectedFields expected)
    : options_(options),
      files_(files_under(options.files)),
      schema_(options.log, std::move(expected)),
      bad_rows_(options.skip_bad_rows, options.quiet),
      total_bytes_(total_size(files_)) {
  if (!options.quiet) note_partitions(files_);
}

auto LogReader::naming_file(auto read) {
  try {
    return read();
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", file_name_, error.what());
  } catch (const Failure& error) {
    throw Failure("{}: {}", file_name_, error.what());
  }
}

void LogReader::merge_by_time(double longest_step) {
  if (files_.size() < 2) return;
  schema_.expected().joins_files = schema_.expected().may_join = true;
  rows_ = naming_file(
      [&] { return std::make_unique<MergedRows>(files_, schema_, longest_step, file_name_); });
  file_count_ = files_.size();
}

bool LogReader::next() {
  if (!naming_file([&] { return advance(); })) return false;
  constexpr std::uint64_t rows_between_looks = 1024;
  if (++row_count_ % rows_between_looks == 0 && progress_.due()) show_progress();
  return true;
}

bool LogReader::advance() {
  while (!rows_ || !rows_->next()) {
    if (file_count_ == files_.size()) return false;
    if (file_) earlier_bytes_ += file_->bytes_read();
    const std::string& path = files_[file_count_++];
    file_name_ = InputFile::name_of(path);
    rows_.reset();
    is_of_former_stream_ = false;
    file_ = std::make_unique<InputFile>(path);
    const auto note = [this](const std::string& remark) {
      if (!options_.quiet) tell(fmt::format("{}: note: {}", file_name_, remark));
    };
    rows_ = rows_of(*file_, schema_, note, while_waiting_);
    // Skimming a line takes less than handing it to another thread.
    if (threaded_ && rows_->has_event_lines() && !(threaded_->skims && rows_->can_skim()))
      rows_ = std::make_unique<ThreadedRows>(std::move(rows_), *threaded_);
  }
  return true;
}

Verdict LogReader::decode(Event& event, std::size_t skim_bytes) {
  Verdict verdict = naming_file([&] { return rows_->decode(event, skim_bytes); });
  complete(event, !verdict);
  return verdict;
}

bool LogReader::take_hashed(Event& event, std::size_t skim_bytes) {
  const bool taken = rows_->take_hashed(event, skim_bytes);
  if (taken) complete(event, /*accepted=*/true);
  return taken;
}

void LogReader::complete(Event& event, bool accepted) {
  if (!event.upstream_r && options_.upstream_r != 1) event.upstream_r = options_.upstream_r;
  if (!outcomes().former_label.empty()) {
    is_of_former_stream_ |= event.find_label(outcomes().of_label) != nullptr;
    outcomes().set_former_label_aside(event, is_of_former_stream_, labels_);
  }
  outcomes().take_label(event);
  unlabelled_ = accepted && event.kind == EventKind::impression && !(event.ts && !event.id.empty());
}

void LogReader::reject_row(const Rejection& rejection) {
  // Only the reader knows where it looked for a label.
  const bool lacks_label = unlabelled_ && rejection.cause == Cause::label;
  bad_rows_.report(file_name_, rows_->row().line,
                   lacks_label ? rows_->why_unlabelled() : rejection.message);
  if (bad_rows_.hopeless()) finish();
}

void LogReader::finish() {
  progress_.clear();
  bad_rows_.settle(row_count_);
}

void LogReader::show_progress() {
  const std::uint64_t bytes = file_ ? earlier_bytes_ + file_->bytes_read() : 0;
  std::string share;  // Parquet is read past the InputFile, which then counts no bytes.
  if (bytes > 0) {
    share = total_bytes_ == 0 ? fmt::format("{} MiB read, ", bytes >> 20)
                              : fmt::format("{}% read, ", 100 * bytes / total_bytes_);
  }
  progress_.show(fmt::format("{}{} rows", share, fmt::group_digits(row_count_)));
}

Verdict require_label(const Event& event) {
  return event.labelled() ? Verdict{} : reject(Cause::label, "the event has no label");
}

}  // namespace clickodds
