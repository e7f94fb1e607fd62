#include "core/learning/role.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <utility>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// For a model of another outcome than the one that the sender has thinned by. To it, a kept event
/// stands for the dropped ones.
void weigh_for_thinning(Event& event, bool was_thinned, double upstream_r) {
  if (was_thinned) event.weight = std::min(event.weight * upstream_r, max_multiplier);
  event.upstream_r = 1;
  event.label_delay = 0;
}

}  // namespace

Outcomes Outcomes::of(const ModelRole& role) {
  Outcomes outcomes{role.outcome};
  outcomes.add(role);
  return outcomes;
}

void Outcomes::add(const ModelRole& role) {
  known.insert(role.outcome);
  if (!role.given.empty()) known.insert(role.given);
}

std::string Outcomes::list() const {
  if (known == Outcomes{}.known) return {};
  std::string list = of_label;
  for (const std::string& name : known) {
    if (name != of_label) (list += ',') += name;
  }
  return list;
}

Outcomes Outcomes::from_list(std::string_view list) {
  if (list.empty()) return {};
  Outcomes outcomes{std::string(list.substr(0, list.find(',')))};
  for (const auto name : std::views::split(list, ','))
    outcomes.known.emplace(name.begin(), name.end());
  return outcomes;
}

void Outcomes::take_label(Event& event) const {
  if (event.kind != EventKind::impression) return;
  const Label* const label = event.find_label(of_label);
  if (label == nullptr || label->value == Label::Value::unreadable) return;
  event.kind = label->value == Label::Value::yes ? EventKind::positive : EventKind::negative;
}

void Outcomes::set_former_label_aside(Event& event, bool is_of_former_stream,
                                      std::vector<Label>& store) const {
  const Label* former = event.find_label(former_label);
  // A line without the given outcome need not name the model's.
  const bool gives_label = former_label_is_given && event.labelled() && former == nullptr;
  const bool awaits_label = !event.labelled() && former != nullptr;
  if (!is_of_former_stream && !gives_label && !awaits_label) return;
  if (event.labelled()) {
    store.assign(event.labels.begin(), event.labels.end());
    const bool yes = std::exchange(event.kind, EventKind::impression) == EventKind::positive;
    former = &store.emplace_back(former_label, yes ? Label::Value::yes : Label::Value::no);
    event.labels = store;
  }
  if (former == nullptr) return;
  weigh_for_thinning(event, former->value == Label::Value::no, event.upstream_r.value_or(1));
  event.served_p = 0;
}

Verdict Outcomes::read_label(const Event& event, std::string_view outcome,
                             std::optional<bool>& label) const {
  if (event.labelled() && outcome == of_label) {
    label = event.kind == EventKind::positive;
    const Label* const named = event.find_label(outcome);
    if (named != nullptr && named->value == (*label ? Label::Value::no : Label::Value::yes))
      return reject(Cause::label, "label is about {0}, but labels.{0} says otherwise", outcome);
  } else if (const Label* const found = event.find_label(outcome)) {
    if (found->value == Label::Value::unreadable)
      return reject(Cause::label, "the label for {} must be 1, 0 or -1", outcome);
    label = found->value == Label::Value::yes;
  }
  return {};
}

bool Outcomes::has_known_label(const Event& event) const {
  return event.labelled() || std::ranges::any_of(event.labels, [&](const Label& label) {
           return known.contains(label.outcome);
         });
}

Verdict Outcomes::read_late(const ModelRole& role, bool joins, Event& event,
                            bool& passed_over) const {
  std::string_view outcome = event.outcome;
  if (outcome.empty())
    outcome = known.contains(conversion_outcome) ? conversion_outcome : click_outcome;
  if (outcome == role.outcome) return {};
  if (!known.contains(outcome)) {
    return reject(Cause::join, "no model has the outcome {}; the outcomes are {}", excerpt(outcome),
                  fmt::join(known, ", "));
  }
  event.kind = EventKind::condition;
  passed_over = outcome != role.given || !joins;
  return {};
}

Verdict Outcomes::read_as(const ModelRole& role, bool joins, double upstream_r, Event& event,
                          bool& passed_over) const {
  passed_over = false;
  if (event.kind == EventKind::click) return read_late(role, joins, event, passed_over);

  const bool can_wait = joins && !event.id.empty();
  if (!role.is_default()) event.served_p = 0;
  if (can_wait && !event.labelled() && event.labels.empty() && upstream_r == 1) {  // Most are so.
    event.kind = role.given.empty() ? EventKind::impression : EventKind::conditional;
    event.upstream_r = 1;
    return {};
  }

  std::optional<bool> given = role.given.empty() ? std::optional(true) : std::nullopt;
  if (auto rejection = given ? Verdict{} : read_label(event, role.given, given)) return rejection;
  passed_over = given == false;
  std::optional<bool> label;
  if (auto rejection = passed_over ? Verdict{} : read_label(event, role.outcome, label))
    return rejection;
  if (label && !given) {
    return reject(Cause::label, "the event has a label for {}, so it needs one for {} too",
                  role.outcome, role.given);
  }
  // An event that has the given outcome is surely meant for this model, and needs its label.
  if (!label && !can_wait && (role.given.empty() || !given)) passed_over = has_known_label(event);
  if (passed_over) return {};

  if (role.outcome != of_label) {
    if (upstream_r != 1 && !event.labelled() && role.given != of_label && can_wait && !label) {
      return reject(
          Cause::label,
          "the impression was thinned by {0}, which it does not say, so its weight for {1} "
          "is unknown: give it a label, or a weight in place of upstream_r",
          of_label, role.outcome);
    }
    weigh_for_thinning(event, event.kind == EventKind::negative, upstream_r);
  } else if (!role.is_default()) {
    event.upstream_r = upstream_r;
  }
  if (label) {
    event.kind = *label ? EventKind::positive : EventKind::negative;
  } else {
    event.kind = given ? EventKind::impression : EventKind::conditional;
  }
  return {};
}

}  // namespace clickodds
