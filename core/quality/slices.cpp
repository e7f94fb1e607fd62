#include "core/quality/slices.hpp"

#include <algorithm>
#include <bit>

#include "core/base/hash.hpp"

namespace clickodds {
namespace {

// A note is a list of these: four bytes for the field, one for the value's size, and the value.
std::array<char, 4> tag_of_field(std::string_view field) {
  return std::bit_cast<std::array<char, 4>>(static_cast<std::uint32_t>(hash_text(field)));
}

}  // namespace

FieldSlices::Slice& FieldSlices::Slice::operator+=(const Slice& b) {
  tally += b.tally;
  variance += b.variance;
  traffic += b.traffic;
  return *this;
}

void FieldSlices::add(std::string_view value, double p, bool label, double weight) {
  auto found = slices.find(value);
  if (found == slices.end()) {
    if (slices.size() >= max_tracked) {
      decltype(slices) kept;
      for (const Shown& shown : busiest(max_tracked / 2)) kept.emplace(shown.value, shown.slice);
      slices = std::move(kept);
    }
    found = slices.emplace(value, Slice{}).first;
  }
  Slice& slice = found->second;
  const double error = weight * ((label ? 1 : 0) - p);
  slice += {{weight, label ? weight : 0, weight * p}, error * error, weight};

  constexpr double remembered_clicks = 4000;
  if (Tally& tally = slice.tally; label && tally.clicks > remembered_clicks * weight) {
    tally = {tally.events / 2, tally.clicks / 2, tally.expected / 2};
    slice.variance /= 4;
  }
  constexpr std::uint64_t remembered_events = 1 << 16;
  if (++events % remembered_events != 0) return;
  for (auto& [name, each] : slices) each.traffic /= 2;
}

std::vector<FieldSlices::Shown> FieldSlices::busiest(std::size_t count) const {
  std::vector<Shown> shown;
  Slice rest;
  for (const auto& [value, slice] : slices) {
    if (value == other) {
      rest = slice;
    } else {
      shown.push_back({value, slice});
    }
  }
  std::ranges::stable_sort(shown, std::greater{}, [](const Shown& s) { return s.slice.traffic; });
  for (; shown.size() > count; shown.pop_back()) rest += shown.back().slice;
  if (rest.tally.events > 0) shown.push_back({other, rest});
  return shown;
}

void append_to_note(std::string& note, std::string_view field, std::string_view value) {
  if (value.size() > FieldSlices::longest_value) value = FieldSlices::other;
  const std::array tag = tag_of_field(field);
  (note.append(tag.data(), tag.size()) += static_cast<char>(value.size())) += value;
}

void add_by_note(std::span<FieldSlices> fields, std::string_view note, double p, bool label,
                 double weight) {
  constexpr std::size_t head = 5;
  while (note.size() >= head) {
    const std::string_view value = note.substr(head, static_cast<std::uint8_t>(note[head - 1]));
    for (FieldSlices& slices : fields) {
      if (std::ranges::equal(tag_of_field(slices.field), note.substr(0, head - 1)))
        slices.add(value, p, label, weight);
    }
    note.remove_prefix(head + value.size());
  }
}

}  // namespace clickodds
