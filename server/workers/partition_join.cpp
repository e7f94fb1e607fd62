#include "server/workers/partition_join.hpp"

#include <utility>

#include "core/base/hash.hpp"
#include "core/base/text.hpp"
#include "core/features/values.hpp"
#include "proto/ingest/records.hpp"
#include "server/workers/pool_spool.hpp"

namespace clickodds {

PartitionJoin::PartitionJoin(std::string name, const JoinProgress& from, Workbench& bench,
                             Job commit)
    : name_(std::move(name)),
      bench_(bench),
      commit_(std::move(commit)),
      lines_(bench.pool),
      joiner_(bench.settings.window, std::make_unique<PoolSpool>(bench.pool), from,
              bench.counts.join) {}

void PartitionJoin::take(const Record& record) {
  pass_to(record.offset);
  joiner_.begin_record(record.offset, record.time);
  const auto count = [&](const Verdict& verdict) {
    if (joiner_.replaying()) return;
    ++bench_.counts.received;
    if (verdict) count_rejection(*verdict, record.offset);
  };
  std::string_view rest = Padded::of(bench_.record = record.value).text;
  if (const Verdict rejection = unwrap_record(rest)) {
    count(rejection);
    rest = {};
  }
  for (LinePlace place{record.offset}; !rest.empty(); ++place.line) {
    const Line line = take_line(rest);
    if (!line.blank()) count(add_line(line, place, record));
  }
  joiner_.pass_to(record.offset + 1);
  release_due();
}

void PartitionJoin::pass_to(std::int64_t offset) {
  const bool was_replaying = joiner_.replaying();
  joiner_.pass_to(offset);
  if (was_replaying) release_due();  // The last owner may have left some that were due.
}

void PartitionJoin::note_silence(double seconds) {
  joiner_.note_silence(seconds);
  release_due();
}

Verdict PartitionJoin::add_line(const Line& line, const LinePlace& place, const Record& record) {
  Skim skim;
  if (auto rejection = bench_.skimmer.skim(line, skim)) return rejection;
  if (skim.kind == Skim::Kind::labelled) return add_labelled(line, skim, place, record.time);
  // The daemon's limit, but by the record's clock, so that a replay comes to the same verdict.
  constexpr double allowed_skew = 300;
  if (skim.ts && *skim.ts > record.time + allowed_skew) {
    return reject(Cause::join, "ts {} is more than 5 minutes after its record's timestamp",
                  *skim.ts);
  }
  if (!joiner_.replaying()) check_key(skim, record);
  if (skim.kind == Skim::Kind::impression) {
    joiner_.add_impression(skim.id, skim.ts, keep(line, place));
    return {};
  }
  const std::string id(skim.id);
  const bool is_joined = skim.outcome == bench_.settings.outcome;
  if (auto rejection = bench_.skimmer.check(line)) return rejection;
  is_joined ? joiner_.add_click(id, skim.ts) : joiner_.add_passenger(keep(line, place));
  return {};
}

/// It needs no waiting, so the owner that first read it has written it.
Verdict PartitionJoin::add_labelled(const Line& line, const Skim& skim, const LinePlace& place,
                                    double time) {
  if (joiner_.replaying()) return {};
  ++bench_.counts.lines[static_cast<std::size_t>(skim.kind)];
  // Events without ids are often alike, so their text alone would keep all or none of them.
  const std::uint64_t id = skim.id.empty()
                               ? hash_text(line.text, scramble(place.offset) + place.line)
                               : hash_text(skim.id);
  if (skim.label || bench_.sampler.keeps_id(id))
    return write_event(line, std::string(skim.id), {skim.label, bench_.sampler.r, time});
  ++bench_.counts.sampled_out;
  return {};
}

void PartitionJoin::check_key(const Skim& skim, const Record& record) {
  const auto kind = static_cast<std::size_t>(skim.kind);
  ++bench_.counts.lines[kind];
  if (record.key == skim.id || category_name(record.key) == skim.id) return;
  // When all keys are wrong, putting each into words would take longer than the join.
  constexpr std::uint64_t always_named = 1000;
  const std::uint64_t count = ++bench_.counts.wrong_keys[kind];
  if (count > always_named && count % always_named != 0) return;
  bench_.telemetry.warn(
      Warning::wrong_key,
      fmt::format("offset {} of {} has the id {}, but {}: key each record by its impression's id, "
                  "or a click may go to another partition than its impression",
                  record.offset, name_, excerpt(skim.id),
                  record.key.empty() ? "no key" : "the key " + excerpt(record.key)));
}

ResumableJoiner::Ticket PartitionJoin::keep(const Line& line, const LinePlace& place) {
  const ResumableJoiner::Ticket ticket{place, lines_.end(), line.text.size()};
  if (!joiner_.has_left(place)) lines_.append(line.text);
  return ticket;
}

void PartitionJoin::release_due() {
  constexpr std::size_t full_outbox = 4 << 20;  // A whole window may end at once.
  for (;;) {
    if (outbox_.bytes >= full_outbox) commit_();
    const auto released = joiner_.release();
    if (!released) break;
    const auto& [place, position, size] = released->ticket;
    if (const Verdict rejection = let_go(*released)) count_rejection(*rejection, place.offset);
    lines_.drop_before(position + size);
  }
  while (const auto click = joiner_.give_up_click()) {
    bench_.telemetry.warn(
        Warning::unmatched_click,
        fmt::format("the {} for {}, at offset {} of {}, has no impression in that partition",
                    bench_.settings.outcome, excerpt(click->id), click->offset, name_));
  }
}

Verdict PartitionJoin::let_go(const ResumableJoiner::Released& released) {
  if (released.label == false && !bench_.sampler.keeps_id(released.stamp.id)) {
    ++bench_.counts.sampled_out;
    return {};
  }
  lines_.read(released.ticket.position, released.ticket.size, bench_.line);
  const Line line{Padded::of(bench_.line)};
  Skim skim;
  if (auto rejection = bench_.skimmer.skim(line, skim)) return rejection;
  if (!released.label) return post({std::string(skim.id), bench_.line}, outbox_.counts.passed);
  return write_event(
      line, std::string(skim.id),
      {*released.label, bench_.sampler.r, released.stamp.ts, bench_.settings.window});
}

Verdict PartitionJoin::write_event(const Line& line, std::string id, const Labelling& labelling) {
  Outbox::Entry entry{std::move(id)};
  if (auto rejection = bench_.skimmer.write(line, labelling, entry.value)) return rejection;
  return post(std::move(entry),
              labelling.label ? outbox_.counts.positive : outbox_.counts.negative);
}

Verdict PartitionJoin::post(Outbox::Entry entry, std::uint64_t& count) {
  // One record that Kafka's default limits refuse would hold up its partition for ever.
  constexpr std::size_t most_bytes = 999'000;
  const std::size_t bytes = entry.key.size() + entry.value.size();
  if (bytes > most_bytes)
    return reject(Cause::limit, "the line would make a record of over {} bytes", most_bytes);
  outbox_.bytes += bytes + sizeof entry;
  outbox_.entries.push_back(std::move(entry));
  ++count;
  return {};
}

void PartitionJoin::count_rejection(const Rejection& rejection, std::int64_t offset) {
  ++bench_.counts.rejected[static_cast<std::size_t>(rejection.cause)];
  bench_.telemetry.note_rejection(name_, "offset", offset, rejection);
}

void PartitionJoin::count_as_written() {
  WrittenCounts& written = bench_.counts.written;
  written.positive += outbox_.counts.positive;
  written.negative += outbox_.counts.negative;
  written.passed += outbox_.counts.passed;
  outbox_ = {};
}

}  // namespace clickodds
