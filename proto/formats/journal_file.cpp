#include "proto/formats/journal_file.hpp"

#include <cstddef>
#include <cstring>

#include "core/base/hash.hpp"
#include "proto/formats/layout.hpp"
#include "proto/formats/v1.hpp"

namespace clickodds {
namespace {

constexpr std::string_view record_tag = "\xF5rec";  // 0xF5 is never part of UTF-8.

struct RecordHeader {
  std::array<char, 4> tag{};
  std::uint32_t size = 0;
  std::uint64_t sequence = 0;
  std::uint64_t synced = 0;
  std::uint64_t payload_checksum = 0;
  std::uint64_t checksum = 0;

  [[nodiscard]] std::uint64_t own_checksum() const {
    return hash_text({reinterpret_cast<const char*>(this), offsetof(RecordHeader, checksum)});
  }
};
static_assert(sizeof(RecordHeader) == 40);

/// Fills in the header that has been left room for at `start`.
void seal_record(std::string& out, std::size_t start, RecordHeader header) {
  const std::string_view payload = std::string_view(out).substr(start + sizeof header);
  record_tag.copy(header.tag.data(), header.tag.size());
  header.size = static_cast<std::uint32_t>(payload.size());
  header.payload_checksum = hash_text(payload);
  header.checksum = header.own_checksum();
  std::memcpy(&out[start], &header, sizeof header);
}

std::optional<RecordHeader> header_at(std::string_view file, std::size_t at) {
  RecordHeader header;
  if (file.size() - at < sizeof header) return std::nullopt;
  std::memcpy(&header, &file[at], sizeof header);
  return header.checksum == header.own_checksum() ? std::optional(header) : std::nullopt;
}

bool vouched_for(std::string_view file, std::size_t at, std::uint64_t sequence) {
  while ((at = file.find(record_tag, at)) != file.npos) {
    const auto header = header_at(file, at);
    if (header && header->synced >= sequence) return true;
    at += header ? sizeof *header + header->size : 1;
  }
  return false;
}

/// The events of a model whose features are those of the earlier model `like`.
void list_events_like(auto& section, Is<Batch> auto& b, auto& like) {
  auto& list = b.examples;
  section("events like", Need::required, like, list.examples, list.stamps, list.forecasts,
          list.notes, b.sampled_out, Counted{b.rejected});
}

void write_named(SectionWriter& section, const Batch& own) {
  list_sections(section, own, own.like.has_value());
  if (own.like) list_events_like(section, own, *own.like);
}

void read_named(Reader& in, Batch& batch) {
  Batch& own = batch.named.emplace_back();
  constexpr std::uint64_t none = UINT64_MAX;
  std::uint64_t like = none;
  read_sections(in, [&](SectionReader& section) {
    list_sections(section, own);
    list_events_like(section, own, like);
  });
  if (like < batch.named.size()) own.examples.features = batch.of_model(like).examples.features;
  in.require(own.examples.consistent(), "events that do not fit their features");
}

}  // namespace

void append_record(std::string& out, std::uint64_t sequence, std::uint64_t synced,
                   const Batch& batch) {
  const std::size_t start = out.size();
  out.resize(start + sizeof(RecordHeader));
  Writer writer(out);
  write_sections(writer, [&](SectionWriter& section) {
    list_sections(section, batch);
    for (const Batch& named : batch.named) {
      section.nest(named_model_section, Need::required,
                   [&](SectionWriter& inner) { write_named(inner, named); });
    }
  });
  seal_record(out, start, {.sequence = sequence, .synced = synced});
}

void read_batch(std::string_view payload, std::uint32_t version, Batch& batch) {
  Reader in(payload);
  in.version = version;
  batch.named.clear();
  batch.clear();
  if (version == 1) {
    v1::read_batch(in, batch);
  } else {
    read_sections(in, [&](SectionReader& section) {
      list_sections(section, batch);
      Reader* const nested = section.open(named_model_section);
      if (nested == nullptr) return;
      in.require(batch.named.size() + 1 < max_models, "too many models");
      read_named(*nested, batch);
    });
  }
  in.expect_end();
}

void append_mark(std::string& out, std::uint64_t synced) {
  const std::size_t start = out.size();
  out.resize(start + sizeof(RecordHeader));
  seal_record(out, start, {.sequence = synced + 1, .synced = synced});
}

JournalExtent read_journal(std::string_view file, std::uint64_t first, std::uint64_t limit,
                           const std::function<void(const Batch&)>& apply) {
  // A header that never reached the disk is short or zeroed. Any other must be right.
  const bool has_header = file.size() >= journal_format.size() && file[0] != '\0';
  const std::uint32_t version = has_header ? journal_format.version_in(file) : 0;

  JournalExtent extent{first, has_header ? journal_format.size() : 0};
  Batch batch;
  while (has_header && extent.next < limit) {
    const auto header = header_at(file, extent.bytes);
    if (!header) break;
    if (header->sequence != extent.next) {
      throw Damage("it has record {} where {} belongs", header->sequence, extent.next);
    }
    const std::string_view payload = file.substr(extent.bytes + sizeof *header, header->size);
    if (payload.size() < header->size || hash_text(payload) != header->payload_checksum) break;
    extent.bytes += sizeof *header + payload.size();
    if (payload.empty()) continue;

    read_batch(payload, version, batch);
    apply(batch);
    ++extent.next;
  }
  if (extent.next < limit && vouched_for(file, extent.bytes, extent.next)) {
    throw Damage("record {}, at byte {}, had been synced but is unreadable", extent.next,
                 extent.bytes);
  }
  return extent;
}

}  // namespace clickodds
