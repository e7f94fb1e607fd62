#include "core/features/feed_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/features/spelling.hpp"

namespace clickodds {

FeedCheck::FeedCheck(const FeatureSettings& settings, const NameList& known,
                     const std::vector<std::string>& monitored)
    : resumed_(!known.entries.empty()), spellings_(settings) {
  NameSet settled;  // The fields that are trained, or listed already.
  known.for_each([&](const NameList::Name& name) {
    if (!name.is_cross && !settled.contains(name.field)) settled.emplace(name.field);
  });
  const auto expect = [&](std::string_view flag, const std::string& name) {
    if (settled.insert(name).second) unmatched_.push_back({flag, name});
  };
  for (const std::string& name : settings.bucket) expect("--bucket", name);
  for (const std::string& name : settings.numeric) expect("--numeric", name);
  for (const std::string& name : settings.ignore) expect("--ignore", name);
  for (const std::string& name : settings.training_only) expect("--training-only", name);
  for (const std::string& name : settings.spelling.exact) expect("--exact", name);
  for (const auto& [a, b] : settings.crosses) {
    expect("--cross", a);
    expect("--cross", b);
  }
  for (const std::string& name : monitored) expect("--monitor", name);
}

void FeedCheck::inspect(const Event& event) {
  constexpr std::size_t most_amounts = 1000;  // Senders choose the names.
  constexpr std::size_t longest_name = 256;
  for (const Term& term : event.terms) {
    if (term.x == 0 || term.x == 1 || term.value.empty()) continue;
    if (term.field.size() + term.value.size() > longest_name) continue;
    std::pair<std::string, std::string> name(term.field, term.value);
    if (amounts_.size() == most_amounts && !amounts_.contains(name)) continue;
    Amounts& amounts = amounts_[std::move(name)];
    amounts.largest = std::max(amounts.largest, term.x);
    amounts.all_whole = amounts.all_whole && term.x == std::floor(term.x);
  }
}

std::vector<Notice> FeedCheck::take_notices(const Encoder& encoder, bool ended) {
  std::vector<Notice> notices;
  find_sorting(notices);
  for (std::string& warning : spellings_.take_warnings())
    notices.push_back({Warning::two_spellings, std::move(warning)});
  if (events_ == 0 || (events_ < next_review_ && !ended)) return notices;
  next_review_ = events_ + events_between_reviews;
  find_unmatched(encoder, notices);
  find_ids(encoder.settings(), notices);
  find_twin_fields(encoder, notices);
  return notices;
}

void FeedCheck::find_unmatched(const Encoder& encoder, std::vector<Notice>& notices) {
  if (unmatched_.empty()) return;
  const NameSet fields = encoder.fields_seen();
  if (fields.empty()) return;
  for (const NamedField& named : std::exchange(unmatched_, {})) {
    const std::string_view flag = named.flag;
    const std::string& name = named.name;
    const auto is_named = [&](const std::string& field) {
      return field == name ||
             ((flag == "--ignore" || (flag == "--training-only" && encoder.settings().flatten)) &&
              is_within(field, name));
    };
    if (std::ranges::any_of(fields, is_named)) continue;
    // A model that has been in use may well ignore a field that is no longer sent.
    if (resumed_ && flag == "--ignore") continue;
    const auto amount = std::ranges::find_if(
        amounts_, [&](const auto& entry) { return entry.first.second == name; });
    const std::string remedy =
        amount != amounts_.end()
            ? fmt::format("it is an amount within a field, so write {}.{}",
                          excerpt(amount->first.first), excerpt(name))
            : fmt::format("the nearest field is \"{}\"", excerpt(nearest_name(name, fields)));
    notices.push_back(
        {Warning::unmatched_flag,
         fmt::format("{} names {}, but none of the first {} events has that field; {}", flag,
                     excerpt(name), events_, remedy)});
  }
}

/// An amount is multiplied by its weight, which means nothing for a zip code. Counts are whole
/// numbers too, but are seldom as large.
void FeedCheck::find_ids(const FeatureSettings& settings, std::vector<Notice>& notices) {
  constexpr float large = 100;
  constexpr std::size_t most_fields = 20;
  std::map<std::string, std::vector<std::string>> suspects;
  for (const auto& [name, amounts] : amounts_) {
    const auto& [field, value] = name;
    std::string path = fmt::format("{}.{}", field, value);
    if (!amounts.all_whole || amounts.largest < large || settings.ignore.contains(field) ||
        settings.ignore.contains(path) || settings.bucket.contains(path) ||
        settings.numeric.contains(path)) {
      continue;
    }
    suspects[field].push_back(excerpt(path));
  }
  for (auto& [field, paths] : suspects) {
    if (reported_amounts_.size() == most_fields || !reported_amounts_.insert(field).second)
      continue;
    constexpr std::size_t most_named = 8;
    paths.resize(std::min(paths.size(), most_named));
    notices.push_back(
        {Warning::id_amounts,
         fmt::format("the large whole numbers of {} look like ids, but are learned as amounts. If "
                     "they are ids, use --flatten for nested JSON, or write name=value in text. If "
                     "not, name them in --bucket or --numeric",
                     fmt::join(paths, ", "))});
  }
}

/// Names of one letter are left alone, since Vowpal Wabbit's namespaces differ by case on purpose.
void FeedCheck::find_twin_fields(const Encoder& encoder, std::vector<Notice>& notices) {
  constexpr std::size_t most_fields = 20;
  const NameSet seen = encoder.fields_seen();
  std::vector<std::string_view> names(seen.begin(), seen.end());
  std::erase_if(names, [&](std::string_view name) {
    return name.size() == 1 || encoder.settings().ignore.contains(name);
  });
  std::ranges::stable_sort(names, is_before_in_any_case);
  for (std::size_t i = 1; i < names.size() && reported_twins_.size() < most_fields; ++i) {
    if (!same_word(names[i - 1], names[i]) || !reported_twins_.emplace(names[i]).second) continue;
    notices.push_back({Warning::two_spellings,
                       fmt::format("{} and {} differ only in letter case, and are learned as two "
                                   "fields. If they are one, spell it alike in all events",
                                   excerpt(names[i - 1]), excerpt(names[i]))});
  }
}

/// In a random order of c clicks among n events, the label changes 2c(n-c)/n times. Drift and
/// bursts lower that by a fraction, and sorting takes nearly all.
void FeedCheck::find_sorting(std::vector<Notice>& notices) {
  constexpr double enough_to_judge = 12;
  constexpr double shortfall = 8;
  if (reported_sorting_ || labelled_ == 0) return;
  const auto clicks = static_cast<double>(clicks_);
  const double expected = 2 * clicks * (1 - clicks / static_cast<double>(labelled_));
  if (expected < enough_to_judge || static_cast<double>(label_changes_) * shortfall > expected) {
    return;
  }
  reported_sorting_ = true;
  notices.push_back(
      {Warning::sorted_labels,
       fmt::format("the events look sorted by label: the first {} have their {} clicks in {} "
                   "run(s). The model follows the latest events, so its p will be far off: shuffle "
                   "them, or put them in order of time",
                   labelled_, clicks_, (label_changes_ + 1) / 2)});
}

}  // namespace clickodds
