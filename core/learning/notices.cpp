#include "core/learning/notices.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// How far a count has risen since it was seen.
std::uint64_t rise_since(std::uint64_t& seen, std::uint64_t now) {
  return now - std::exchange(seen, now);
}

std::string_view field_with(const NameList& names, std::uint32_t hash) {
  std::string_view field = "(unnamed)";
  names.for_each([&](const NameList::Name& name) {
    if (hash_of(name.key) == hash) field = name.field;
  });
  return field;
}

}  // namespace

/// What the model has counted so far is no news.
void LearnerNotices::begin_at(const State& state) {
  model_ = state.model.serial();
  outliers_ = state.model.head.outliers;
  cut_weights_ = state.weigher.cut;
  restarts_ = state.model.head.restarts;
}

std::vector<Notice> LearnerNotices::take(const State& state) {
  if (model_ != state.model.serial()) begin_at(state);
  const ModelHead& head = state.model.head;
  std::vector<Notice> notices;
  if (const auto count = rise_since(outliers_, head.outliers)) {
    notices.push_back(
        {Warning::outlier,
         fmt::format("outliers were learned as the end of their field's range ({} in all, the last "
                     "in {}): check the sender, or use --bucket for a heavy tail",
                     count, excerpt(field_with(state.names, head.last_outlier)))});
  }
  if (const auto count = rise_since(cut_weights_, state.weigher.cut)) {
    notices.push_back(
        {Warning::heavy_weight,
         fmt::format(
             "weights far above any before them were cut ({} in all): check the sender's weights",
             count)});
  }
  if (const auto count = rise_since(restarts_, head.restarts)) {
    notices.push_back(
        {Warning::model_restart,
         fmt::format("the model started afresh ({} in all), because clicks stopped following its "
                     "weights: check whether the fields or their ids have changed",
                     count)});
  }
  watch_clocks(state.joiner, notices);
  return notices;
}

void LearnerNotices::watch_clocks(const Joiner& joiner, std::vector<Notice>& notices) {
  const auto name = [&](const std::string& source, double ahead, std::string_view consequence) {
    constexpr std::size_t remembered = 1000;
    if (named_sources_.size() >= remembered) named_sources_.clear();
    if (!named_sources_.insert(source).second) return;
    notices.push_back(
        {Warning::wrong_clock,
         fmt::format("{} has sent a ts that is {:.0f} s {} the others, {}: check its clock",
                     excerpt(source), std::abs(ahead), ahead > 0 ? "ahead of" : "behind",
                     consequence)});
  };
  const Horizon& horizon = joiner.horizon;
  if (const auto& [source, ahead] = horizon.stray; ahead != 0)
    name(source, ahead, "and windows do not go by it");
  constexpr double many_windows = 10;
  for (const auto& [source, progress] : horizon.sources) {
    if (progress.ts > 0 && progress.ts < horizon.latest - many_windows * joiner.window)
      name(source, progress.ts - horizon.latest, "and windows stay open for it");
  }
}

}  // namespace clickodds
