#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "proto/datasets/row_reader.hpp"
#include "proto/datasets/schema.hpp"
#include "server/input/input_file.hpp"
#include "server/input/threaded_rows.hpp"
#include "server/io/console.hpp"

namespace clickodds {

struct InputOptions {
  std::vector<std::string> files;  ///< Or folders of them.
  LogOptions log;
  double upstream_r = 1;  ///< For events that do not give their own.
  bool skip_bad_rows = false;
  bool quiet = false;  ///< The notes and the bad rows have been told by an earlier reader.
};

/// Reports bad rows, and decides whether they fail the command.
class BadRows {
 public:
  explicit BadRows(bool allowed, bool quiet = false) : allowed_(allowed), quiet_(quiet) {}

  void report(std::string_view file, std::uint64_t line, std::string_view message);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// True when the command is sure to fail, and no more rows would be shown.
  [[nodiscard]] bool hopeless() const { return !allowed_ && count_ >= most_shown; }

  /// Throws Failure if there were any and they are not allowed, or if no row was good.
  void settle(std::uint64_t rows) const;

 private:
  static constexpr std::uint64_t most_shown = 20;

  bool allowed_;
  bool quiet_;
  std::uint64_t count_ = 0;
};

/// Streams the rows of a command's logs, one file after another, and shows its progress. Most
/// commands need only `for_each`. Views expire at the next row.
class LogReader {
 public:
  /// Throws Failure at once if a file is missing.
  explicit LogReader(const InputOptions& options, ExpectedFields expected = {});

  /// Calls `visit(event)`, which returns a Verdict, for each row that decodes. Then `finish`es.
  template <class Visit>
  void for_each(Visit visit) {
    for (Event event; next();) {
      Verdict verdict = decode(event);
      if (!verdict) verdict = visit(event);
      if (verdict) reject_row(*verdict);
    }
    finish();
  }

  bool next();
  /// A negative of up to `skim_bytes` may be left without its terms: see TextDecoder.
  Verdict decode(Event& event, std::size_t skim_bytes = 0);
  /// In place of that, where it can: see RowReader.
  bool take_hashed(Event& event, std::size_t skim_bytes);
  /// Reports the row. Throws Failure when there is no point in reading on.
  void reject_row(const Rejection& rejection);
  /// Throws Failure if the bad rows fail the command.
  void finish();

  /// Reads the files side by side, in order of time: see MergedRows. Call before `next`.
  void merge_by_time(double longest_step);
  /// Has other threads hash the files that hold event lines, unless those are merged. None may be
  /// a pipe. Call before `next`.
  void hash_ahead(ThreadedRows::Setup setup) { threaded_ = std::move(setup); }
  /// Sets what to call while waiting for more from a pipe. Call before `next`.
  void while_waiting(std::function<void()> call) { while_waiting_ = std::move(call); }

  /// Call before the first row.
  void expect_outcomes(Outcomes outcomes) { schema_.expected().outcomes = std::move(outcomes); }

  [[nodiscard]] const Outcomes& outcomes() const { return schema_.expected().outcomes; }
  [[nodiscard]] const RowReader& current() const { return *rows_; }
  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  /// How many files have been opened, which tells when a new one has begun.
  [[nodiscard]] std::size_t file_count() const { return file_count_; }
  [[nodiscard]] std::uint64_t row_count() const { return row_count_; }
  BadRows& bad_rows() { return bad_rows_; }

 private:
  bool advance();
  void complete(Event& event, bool accepted);
  /// Calls `read()`, and puts the name of the file in front of any Failure.
  auto naming_file(auto read);
  void show_progress();

  InputOptions options_;
  std::vector<std::string> files_;
  Schema schema_;
  BadRows bad_rows_;
  ProgressLine progress_;
  std::function<void()> while_waiting_;
  std::optional<ThreadedRows::Setup> threaded_;
  std::uint64_t total_bytes_;  ///< 0 if it is not known.
  std::uint64_t earlier_bytes_ = 0;
  std::uint64_t row_count_ = 0;
  std::size_t file_count_ = 0;
  std::string file_name_;
  std::unique_ptr<InputFile> file_;
  std::unique_ptr<RowReader> rows_;
  std::vector<Label> labels_;         ///< The row's, if one has been added.
  bool is_of_former_stream_ = false;  ///< A row of this file has shown it.
  bool unlabelled_ = false;  ///< The row has no label, nor the time that an impression would have.
};

/// For commands that can do nothing with an impression or a click line.
Verdict require_label(const Event& event);

}  // namespace clickodds
