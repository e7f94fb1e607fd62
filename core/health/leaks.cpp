#include "core/health/leaks.hpp"

#include <algorithm>
#include <bitset>

namespace clickodds {
namespace {

// A click that gives the field away adds 1 to the evidence.
constexpr std::int32_t sure_of_leak = 30;
constexpr std::int32_t against_leak = 10;

bool has_field(std::span<const FieldId> fields, FieldId id) {
  return std::ranges::find(fields, id) != fields.end();
}

std::string name_with_id(const NameList& names, FieldId id) {
  for (const std::string& field : names.fields()) {
    if (field_id(field) == id) return field;
  }
  return "(unnamed)";
}

}  // namespace

void Leaks::screen(Features& features, bool label, FieldTable& known, const NameList& names) {
  if (features.fields.size() != features.hashes.size()) return;  // An old stored event.
  const std::span fields = features.fields.first(features.singles);
  if (label) {
    if (!same_ids(fields, of_a_negative)) find_suspects(fields, known);
    take_click(fields, names);
  } else {
    constexpr std::uint64_t refreshed_every = 64;
    if (++negatives % refreshed_every == 0 || !after_negative)
      of_a_negative.assign(fields.begin(), fields.end());
    if (!suspects.empty()) take_negative(fields);
  }
  after_negative = !label;
  if (suspects.empty()) return;

  std::erase_if(suspects, [](const Suspect& suspect) { return suspect.evidence <= 0; });
  for (const Suspect& suspect : suspects) {
    const FieldNumber n = suspect.left_out ? known.number_of(suspect.id, false) : 0;
    if (n < FieldTable::first_own) continue;
    known.entry(n).absent = suspect.absent;
    known.entry(n).effect = suspect.effect;
  }
  const auto is_here = [&](const Suspect& s) { return s.left_out && has_field(fields, s.id); };
  if (std::ranges::none_of(suspects, is_here)) return;
  features = rest.keep(features, [&](std::size_t i) {
    const FieldId id = features.fields[i];
    return std::ranges::none_of(suspects, [&](const Suspect& s) {
      return s.left_out && (i < fields.size() ? id == s.id : has_field(fields, id - s.id));
    });
  });
}

void Leaks::take_negative(std::span<const FieldId> fields) {
  std::bitset<1024> may_have;
  for (const FieldId id : fields) may_have.set(id % may_have.size());
  for (Suspect& suspect : suspects) {
    const bool has_it = may_have[suspect.id % may_have.size()] && has_field(fields, suspect.id);
    if (has_it == suspect.clicks_have_it) suspect.evidence -= against_leak;
  }
}

void Leaks::find_suspects(std::span<const FieldId> fields, const FieldTable& known) {
  constexpr std::size_t most_suspects = 128;
  constexpr std::size_t most_of_an_event = 1024;
  constexpr std::uint64_t first_negatives = 1000;  // Until then, every field is new.
  if (negatives == 0 || std::max(fields.size(), of_a_negative.size()) > most_of_an_event) return;
  const auto suspect = [&](FieldId id, bool clicks_have_it) {
    if (suspects.size() >= most_suspects || std::ranges::count(suspects, id, &Suspect::id) > 0)
      return;
    const FieldNumber n = known.number_of(id, false);
    const bool has_entry = n >= FieldTable::first_own;
    const FieldEntry entry = has_entry ? known[n] : FieldEntry{};
    const bool is_new = !has_entry && known.has_room() && negatives >= first_negatives;
    // What little is known of lacking it may all be from the non-clicks just before this click.
    constexpr float enough_clicks = 20;
    const bool knows_absence = entry.absent.information[main_lane] >= enough_clicks;
    suspects.push_back({.id = id,
                        .clicks_have_it = clicks_have_it,
                        .left_out = is_new && clicks_have_it,
                        .evidence = 1,
                        .absent = knows_absence ? entry.absent : Slot{},
                        .effect = entry.effect});
  };
  for (const FieldId id : fields) {
    if (!has_field(of_a_negative, id)) suspect(id, true);
  }
  for (const FieldId id : of_a_negative) {
    if (!has_field(fields, id)) suspect(id, false);
  }
}

void Leaks::take_click(std::span<const FieldId> fields, const NameList& names) {
  constexpr std::uint32_t idle_clicks_for_evidence = 10;
  for (Suspect& suspect : suspects) {
    if (has_field(fields, suspect.id) != suspect.clicks_have_it) {
      // Some clicks may have a field that no non-click has. A field that only some clicks lack does
      // more good than harm.
      if (!suspect.clicks_have_it) suspect.evidence -= against_leak;
      if (++suspect.idle_clicks > idle_clicks_for_evidence * (suspect.evidence + 1U))
        suspect.evidence = 0;
      continue;
    }
    suspect.idle_clicks = 0;
    ++suspect.clicks;
    // A flush of clicks is one piece of evidence.
    if (after_negative) suspect.evidence = std::min(suspect.evidence + 1, 2 * sure_of_leak);
    suspect.left_out |= suspect.evidence >= sure_of_leak;
    if (suspect.left_out && suspect.clicks >= sure_of_leak && after_negative &&
        suspect.field.empty())
      suspect.field = name_with_id(names, suspect.id);
  }
}

}  // namespace clickodds
