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

}  // namespace

Verdict EventPacker::pack(const Event& event, ExampleView& packed) {
  constexpr std::size_t max_bytes = std::numeric_limits<decltype(Example::note_size)>::max();
  note_.clear();
  for (const auto& [field, value, x] : event.terms) {
    if (note_.size() + sizeof(PackedTerm) + field.size() + value.size() > max_bytes) {
      return reject(Cause::limit, "the event's features take more than the limit of {} bytes",
                    max_bytes);
    }
    const PackedTerm head{static_cast<std::uint16_t>(field.size()),
                          static_cast<std::uint16_t>(value.size()), x};
    note_.append(reinterpret_cast<const char*>(&head), sizeof head).append(field).append(value);
  }
  stamp_ = {.id = hash_text(event.id), .ts = event.ts.value_or(NAN)};
  packed = {.example = {.weight = static_cast<float>(event.weight),
                        .upstream_r = static_cast<float>(event.upstream_r.value_or(1)),
                        .kind = event.kind},
            .stamp = &stamp_,
            .note = note_};
  return {};
}

Event EventPacker::unpack(const ExampleView& packed) {
  terms_.clear();
  for (std::string_view rest = packed.note; !rest.empty();) {
    PackedTerm head{};
    std::memcpy(&head, rest.data(), sizeof head);
    rest.remove_prefix(sizeof head);
    terms_.push_back(
        {rest.substr(0, head.field_size), rest.substr(head.field_size, head.value_size), head.x});
    rest.remove_prefix(head.field_size + head.value_size);
  }
  Event event{.kind = packed.example.kind,
              .weight = packed.example.weight,
              .upstream_r = packed.example.upstream_r,
              .terms = terms_};
  if (!std::isnan(packed.stamp->ts)) event.ts = packed.stamp->ts;
  return event;
}

}  // namespace clickodds
