// Any bytes as a file of the write-ahead log, and as the inside of a record whose checksum is
// right.

#include "proto/formats/journal_file.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace clickodds {

void fuzz(std::string_view bytes) {
  const auto walk = [](const Batch& batch) {
    for (ExampleList::Cursor at; batch.examples.has(at);) {
      const Features features = batch.examples.next(at).features;
      must(features.singles <= features.hashes.size());
    }
    batch.names.for_each([](const NameList::Name&) {});
  };
  try {
    must(read_journal(bytes, 1, UINT64_MAX, walk).bytes <= bytes.size());
  } catch (const Damage& damage) {
    must(*damage.what() != '\0');
  }

  try {
    constexpr std::size_t record_header = 40;
    bytes.remove_prefix(std::min(bytes.size(), journal_format.size() + record_header));
    std::string file = journal_format.header();
    Batch batch;
    read_batch(bytes, 1 + bytes.size() % 2, batch);
    append_record(file, 1, 0, batch);
    must(read_journal(file, 1, UINT64_MAX, walk).next == 2);
  } catch (const Damage& damage) {
    must(*damage.what() != '\0');
  }
}

}  // namespace clickodds
