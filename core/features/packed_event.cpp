#include "core/features/packed_event.hpp"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/hash.hpp"

namespace clickodds {
namespace {

/// Its field and its value follow.
struct PackedTerm {
  std::uint16_t field_size;
  std::uint16_t value_size;
  float x;
};

/// No value is this long, so it marks a Label: its outcome is the field, and its value is x.
constexpr std::uint16_t label_mark = UINT16_MAX;
/// In place of `upstream_r`. A click without one may still borrow that of the non-clicks.
constexpr float not_given = 0;

}  // namespace

Verdict EventPacker::pack(const Event& event, ExampleView& packed) {
  constexpr std::size_t max_bytes = std::numeric_limits<decltype(Example::note_size)>::max();
  const auto too_large = [&] {
    return reject(Cause::limit, "the event's features take more than the limit of {} bytes",
                  max_bytes);
  };
  note_.clear();
  for (const auto& [field, value, x] : event.terms) {
    if (note_.size() + sizeof(PackedTerm) + field.size() + value.size() > max_bytes)
      return too_large();
    const PackedTerm head{static_cast<std::uint16_t>(field.size()),
                          static_cast<std::uint16_t>(value.size()), x};
    note_.append(reinterpret_cast<const char*>(&head), sizeof head).append(field).append(value);
  }
  for (const auto& [outcome, value] : event.labels) {
    if (note_.size() + sizeof(PackedTerm) + outcome.size() > max_bytes) return too_large();
    const PackedTerm head{static_cast<std::uint16_t>(outcome.size()), label_mark,
                          static_cast<float>(value)};
    note_.append(reinterpret_cast<const char*>(&head), sizeof head).append(outcome);
  }
  stamp_ = {.id = hash_text(event.id), .ts = event.ts.value_or(NAN)};
  packed = {.example = {.weight = static_cast<float>(event.weight),
                        .upstream_r = static_cast<float>(event.upstream_r.value_or(not_given)),
                        .kind = event.kind},
            .stamp = &stamp_,
            .note = note_};
  return {};
}

Event EventPacker::unpack(const ExampleView& packed) {
  terms_.clear();
  labels_.clear();
  for (std::string_view rest = packed.note; !rest.empty();) {
    PackedTerm head{};
    std::memcpy(&head, rest.data(), sizeof head);
    rest.remove_prefix(sizeof head);
    if (head.value_size == label_mark) {
      labels_.push_back({rest.substr(0, head.field_size), static_cast<Label::Value>(head.x)});
      rest.remove_prefix(head.field_size);
      continue;
    }
    terms_.push_back(
        {rest.substr(0, head.field_size), rest.substr(head.field_size, head.value_size), head.x});
    rest.remove_prefix(head.field_size + head.value_size);
  }
  Event event{.kind = packed.example.kind,
              .weight = packed.example.weight,
              .terms = terms_,
              .labels = labels_};
  if (packed.example.upstream_r != not_given) event.upstream_r = packed.example.upstream_r;
  if (!std::isnan(packed.stamp->ts)) event.ts = packed.stamp->ts;
  return event;
}

}  // namespace clickodds
