#include "server/commands/kept_rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace clickodds {
namespace {

/// A random order has no use for an event's time and id.
constexpr Stamp no_stamp{.ts = NAN};

ExampleView view_of_record(std::string_view record) {
  ExampleView packed{.stamp = &no_stamp, .note = record.substr(sizeof(Example))};
  std::memcpy(&packed.example, record.data(), sizeof(Example));
  return packed;
}

}  // namespace

std::string_view KeptRows::record_of(const ExampleView& packed) {
  record_.assign(reinterpret_cast<const char*>(&packed.example), sizeof(Example));
  return record_.append(packed.note);
}

Verdict KeptRows::add(const Event& event) {
  ExampleView packed;
  if (auto rejection = packer_.pack(event, packed)) return rejection;
  packed.example.served_p = event.served_p;
  rows_.add(record_of(packed));
  return {};
}

void KeptRows::drain(const LogCheck& check, const std::function<void(const Event&)>& visit) && {
  const auto give = [&](std::string_view record) {
    const ExampleView packed = view_of_record(record);
    Event event = packer_.unpack(packed);
    event.served_p = packed.example.served_p;
    visit(event);
  };
  if (!check.weights_are_counts()) return std::move(rows_).drain(give);

  // Past this many of a label, each event stands for several, as in a sampled feed. So the time
  // that learning takes does not grow with the counts.
  constexpr double most_events = 4e6;
  Shuffler events(memory_bytes / 2, seed_ + 1);
  std::move(rows_).drain([&](std::string_view record) {
    ExampleView packed = view_of_record(record);
    const double unit = std::max(1.0, check.total_weight(packed.example.label()) / most_events);
    const double copies = std::max(1.0, std::round(packed.example.weight / unit));
    packed.example.weight = static_cast<float>(packed.example.weight / copies);
    events.add(record_of(packed), static_cast<std::uint64_t>(copies));
  });
  std::move(events).drain(give);
}

}  // namespace clickodds
