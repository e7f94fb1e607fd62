#include "server/commands/training_log.hpp"

#include <algorithm>
#include <filesystem>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "server/input/input_paths.hpp"

namespace clickodds {
namespace {

const Origin input_origin{.name = "the input"};

bool goes_by_time(const State& state) {
  return std::ranges::any_of(state.models(), [](const State* model) {
    const LabelDelay& delay = model->label_delay;
    return model->joiner.window > 0 || (delay.in_seconds && delay.length > 0);
  });
}

/// 0 if no model joins.
double shortest_join_window(const State& state) {
  double shortest = 0;
  for (const State* model : state.models()) {
    const double window = model->joiner.window;
    if (window > 0 && (shortest == 0 || window < shortest)) shortest = window;
  }
  return shortest;
}

ExpectedFields expected_by(const State& state) {
  ExpectedFields fields = ExpectedFields::of(state.model.features(), state.names);
  for (const State& other : state.named)
    fields.widen(ExpectedFields::of(other.model.features(), other.names));
  fields.outcomes = state.outcomes();
  return fields;
}

}  // namespace

TrainingLog::TrainingLog(InputOptions input, const State& state, std::optional<bool> shuffle,
                         std::size_t threads)
    : input_(std::move(input)),
      threads_(threads),
      expected_(expected_by(state)),
      check_(expected_.used, expected_.ignored),
      may_shuffle_(!shuffle.has_value() && !goes_by_time(state)),
      shuffled_(shuffle.value_or(false)) {
  if (shuffled_ && goes_by_time(state)) {
    throw UsageError("--shuffle cannot go with --join-window, or with a label delay in time");
  }
  input_.files = files_under(input_.files);
  can_reread_ = std::ranges::all_of(input_.files, [](const std::string& path) {
    return path != "-" && std::filesystem::is_regular_file(path);
  });
}

void TrainingLog::read(const State& state, std::function<void(Batch&)> take) {
  constexpr std::size_t batch_bytes = 256 << 10;
  const bool first = !second_;
  const auto warn = [&](const Notice& notice) {
    if (notice.kind == Warning::sorted_labels) {
      sorting_ = notice;
    } else if (first) {
      tell("warning: " + notice.message);
    }
  };
  Batcher batcher(state, {batch_bytes, std::move(take), warn});
  Source source{.name = input_origin.name};
  shuffled_ ? read_shuffled(state, batcher, source) : read_in_order(state, batcher, source);
  batcher.flush({.name = source.name, .ended = true});
  batcher.take_notices(/*ended=*/true);
  if (first && !shuffled_) review();
}

/// In the other cases, every event needs its terms.
bool TrainingLog::hashes_ahead(const State& state) const {
  return threads_ > 1 && can_reread_ && !shuffled_ && serial_.empty() && state.named.empty() &&
         state.role.given.empty() && state.settings().monitor.empty();
}

void TrainingLog::read_rows(const State& state, const Add& add) {
  input_.quiet = second_;
  LogReader reader(input_, expected_);
  if (const double window = shortest_join_window(state); window > 0)
    reader.merge_by_time(window / 4);
  if (hashes_ahead(state)) {
    const Sampler& sampler = state.sampler;
    const bool skims = state.samples_at_intake() && (sampler.settings.auto_r || sampler.r >= 4);
    reader.hash_ahead(
        {threads_, state.model.features(), expected_.outcomes.known, state.names.fields(), skims});
  }
  rejected_ = {};
  while (reader.next()) {
    const Verdict rejection = add(reader);
    if (!rejection) continue;
    ++rejected_[static_cast<std::size_t>(rejection->cause)];
    reader.reject_row(*rejection);
  }
  reader.finish();
  if (reader.row_count() == 0) throw Failure("the input has no events");
}

void TrainingLog::read_in_order(const State& state, Batcher& batcher, Source& source) {
  // A pipe cannot be read again, so its rows are kept for as long as they fit in memory.
  if (may_shuffle_ && !can_reread_) kept_.emplace(state.sampler.settings.seed);
  read_rows(state, [&](LogReader& reader) {
    const Event* decoded = nullptr;
    Verdict verdict = batcher.add(source, [&](Event& event, std::size_t skim_bytes) {
      decoded = &event;
      const bool needs_terms = kept_ || check_.wants_next_negative();
      if (threads_ > 1 && !needs_terms && batcher.takes_features() &&
          reader.take_hashed(event, skim_bytes))
        return Verdict{};
      Verdict flaw = reader.decode(event, needs_terms ? 0 : skim_bytes);
      if (!flaw) drop_serial_fields(event);
      return flaw;
    });
    if (!verdict && !second_) check_.observe(*decoded);
    if (!verdict && kept_ && (kept_->nearly_full() || kept_->add(*decoded))) kept_.reset();
    batcher.flush_if_full(input_origin);
    return verdict;
  });
}

void TrainingLog::read_shuffled(const State& state, Batcher& batcher, Source& source) {
  if (!kept_) {
    kept_.emplace(state.sampler.settings.seed);
    Encoder encoder(state.model.features());
    Event event;
    read_rows(state, [&](LogReader& reader) {
      Verdict verdict = reader.decode(event);
      if (!verdict && event.labels.empty()) verdict = require_label(event);
      if (!verdict) verdict = encoder.resolve(event.terms);  // While its row is still known.
      if (!verdict) verdict = kept_->add(event);
      if (!verdict && !second_) check_.observe(event);
      return verdict;
    });
    if (!second_) review();
  }
  for (const State* model : state.models()) batcher.batch(model->role.name).rejected = rejected_;
  std::move(*kept_).drain(check_, [&](const Event& kept) {
    const Verdict wrong = batcher.add(source, [&](Event& event, std::size_t /*skim_bytes*/) {
      drop_serial_fields(event = kept);
      return Verdict{};
    });
    if (wrong) throw Failure("{}", wrong->message);
    batcher.flush_if_full(input_origin);
  });
}

void TrainingLog::drop_serial_fields(Event& event) {
  if (serial_.empty()) return;
  terms_.assign(event.terms.begin(), event.terms.end());
  std::erase_if(terms_, [&](const Term& term) { return serial_.contains(term.field); });
  event.terms = terms_;
  event.layout = {};
}

/// Acts on what the whole log has shown.
void TrainingLog::review() {
  for (const std::string& warning : check_.judge_fields()) tell("warning: " + warning);
  const bool learned = !shuffled_;
  if (learned) review_order();
  for (const std::string& field : check_.serial_fields()) {
    if (shuffled_ || can_reread_) {
      serial_.insert(field);
      tell(
          fmt::format("note: {0} is left out, as it numbers or times the rows. --ignore {0} "
                      "does that sooner, and --bucket {0} keeps it",
                      excerpt(field)));
    } else {
      tell(
          fmt::format("warning: {0} numbers or times the rows, so no query will have its "
                      "values: add --ignore {0}",
                      excerpt(field)));
    }
  }
  second_ = learned && (shuffled_ || !serial_.empty());
}

void TrainingLog::review_order() {
  const bool counted = check_.weights_are_counts();
  if (may_shuffle_ && (counted || check_.sorted_by_label())) {
    const std::string_view cause = counted ? "the weights are counts of events"  //
                                           : "the rows are sorted by label";
    if (!can_reread_ && !kept_) {
      throw UsageError(
          "{}, and a pipe cannot be read again: add --shuffle, or --no-shuffle to "
          "learn the rows as they stand",
          cause);
    }
    tell(
        fmt::format("note: {}, so the events are learned in a random order. --no-shuffle learns "
                    "the rows as they stand",
                    cause));
    shuffled_ = true;
    return;
  }
  if (sorting_) tell("warning: " + sorting_->message);
  if (const auto field = check_.sorting_field(); field && may_shuffle_) {
    tell(
        fmt::format("note: the rows are sorted by {}, and the model follows the last of them. "
                    "Unless that is their order in time, add --shuffle",
                    excerpt(*field)));
  }
}

}  // namespace clickodds
