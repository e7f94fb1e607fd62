#include "server/input/merged_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <optional>

#include "server/input/open_file.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

/// An event that outlasts its reader's next row.
struct KeptEvent {
  KeptEvent(const Event& original, std::uint64_t its_line) : event(original), line(its_line) {
    const auto keep = [this](std::string_view text) -> std::string_view {
      return texts.emplace_back(text);
    };
    for (const Term& term : event.terms)
      terms.push_back({keep(term.field), keep(term.value), term.x});
    for (const Label& label : event.labels) labels.push_back({keep(label.outcome), label.value});
    event.id = keep(event.id);
    event.outcome = keep(event.outcome);
    event.terms = terms;
    event.labels = labels;
    event.layout = {};
  }

  Event event;
  std::uint64_t line;
  std::deque<std::string> texts;
  std::vector<Term> terms;
  std::vector<Label> labels;
};

}  // namespace

class MergedRows::Part {
 public:
  /// Learns the time of the first row.
  Part(std::string path, std::size_t number, Schema& schema, double longest_step)
      : path_(std::move(path)), number_(number), schema_(schema), longest_step_(longest_step) {
    const bool can_reopen = path_ != "-" && std::filesystem::is_regular_file(path_);
    open(/*quietly=*/can_reopen);
    schema = schema_;
    if (!can_reopen) return;
    rows_.reset();
    file_.reset();
  }

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool has_row() const { return kept_ || has_head_; }
  [[nodiscard]] std::pair<double, std::size_t> turn() const { return {time_, number_}; }
  [[nodiscard]] Row row() const { return kept_ ? Row{.line = kept_->line} : rows_->row(); }
  [[nodiscard]] const RowReader& rows() const { return *rows_; }

  void take_up() {
    if (!rows_) open(/*quietly=*/false);
  }

  Verdict decode(Event& event) const {
    event = kept_ ? kept_->event : head_;
    return kept_ ? Verdict{} : verdict_;
  }

  void advance() {
    if (!kept_) read();
    kept_.reset();
    find_time();
  }

 private:
  void open(bool quietly) {
    file_ = std::make_unique<InputFile>(path_);
    rows_ = rows_of(*file_, schema_, [this, quietly](const std::string& remark) {
      if (!quietly) tell(fmt::format("{}: note: {}", name(), remark));
    });
    time_ = -INFINITY;
    kept_.reset();
    advance();
  }

  void read() {
    has_head_ = rows_->next();
    if (has_head_) verdict_ = rows_->decode(head_, false);
  }

  [[nodiscard]] std::optional<double> head_time() const {
    return has_head_ && !verdict_ ? head_.ts : std::nullopt;
  }

  void find_time() {
    double ts = head_time().value_or(time_);
    if (ts > time_ + longest_step_) {
      kept_.emplace(head_, rows_->row().line);
      read();
      ts = std::min(ts, head_time().value_or(ts));
    }
    time_ = std::max(time_, ts);
  }

  std::string path_;
  std::string name_ = InputFile::name_of(path_);
  std::size_t number_;
  Schema schema_;
  double longest_step_;
  std::unique_ptr<InputFile> file_;
  std::unique_ptr<RowReader> rows_;
  double time_ = 0;
  std::optional<KeptEvent> kept_;  ///< The row in hand, if the reader has gone on to the next.
  bool has_head_ = false;
  Event head_;
  Verdict verdict_;
};

MergedRows::MergedRows(const std::vector<std::string>& paths, Schema schema, double longest_step,
                       std::string& file_name)
    : file_name_(file_name) {
  for (const std::string& path : paths) {
    file_name_ = InputFile::name_of(path);
    auto part = std::make_unique<Part>(path, heap_.size(), schema, longest_step);
    if (part->has_row()) heap_.push_back(std::move(part));
  }
  std::ranges::make_heap(heap_, std::greater{}, &Part::turn);
}

MergedRows::~MergedRows() = default;

bool MergedRows::next() {
  if (std::exchange(begun_, true) && !heap_.empty()) {
    heap_.back()->advance();
    if (heap_.back()->has_row()) {
      std::ranges::push_heap(heap_, std::greater{}, &Part::turn);
    } else {
      heap_.pop_back();
    }
  }
  if (heap_.empty()) return false;
  std::ranges::pop_heap(heap_, std::greater{}, &Part::turn);
  file_name_ = heap_.back()->name();
  heap_.back()->take_up();
  return true;
}

Row MergedRows::row() const {
  return heap_.back()->row();
}

Verdict MergedRows::decode(Event& event, std::size_t /*skim_bytes*/) {
  return heap_.back()->decode(event);
}

std::string MergedRows::why_unlabelled() const {
  return heap_.back()->rows().why_unlabelled();
}

}  // namespace clickodds
