#include "server/io/shuffler.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace clickodds {
namespace {

constexpr std::size_t size_bytes = sizeof(std::uint32_t);

std::uint32_t record_size_at(const char* start) {
  std::uint32_t size = 0;
  std::memcpy(&size, start, size_bytes);
  return size;
}

}  // namespace

Shuffler::Shuffler(std::size_t memory_bytes, std::uint64_t seed)
    : memory_bytes_(memory_bytes), random_(Random::seeded(seed)) {
  // Reserved whole, so that growing never holds two copies. Unwritten pages cost nothing.
  records_.reserve(memory_bytes);
  starts_.reserve(memory_bytes / size_bytes);
}

bool Shuffler::would_spill(std::size_t size) const {
  return records_.size() + size + (starts_.size() + 2) * size_bytes > memory_bytes_;
}

void Shuffler::add(std::string_view record, std::uint64_t copies) {
  while (copies > 0) {
    if (would_spill(record.size()) && !starts_.empty()) spill();
    const auto start = static_cast<std::uint32_t>(records_.size());
    const auto size = static_cast<std::uint32_t>(record.size());
    records_.append(reinterpret_cast<const char*>(&size), size_bytes).append(record);
    do {
      starts_.push_back(start);
    } while (--copies > 0 && !would_spill(0));
  }
}

/// Fisher and Yates's method, since std::shuffle differs between libraries.
void Shuffler::shuffle() {
  for (std::size_t left = starts_.size(); left > 1; --left) {
    std::swap(starts_[left - 1], starts_[random_.next() % left]);
  }
}

void Shuffler::spill() {
  if (!file_) file_ = open_temporary_file();
  shuffle();
  Run run{.records = starts_.size(), .offset = file_bytes_};
  for (const std::uint32_t start : starts_) {
    const std::size_t size = size_bytes + record_size_at(&records_[start]);
    check_temporary(std::fwrite(&records_[start], 1, size, file_.get()) == size);
    file_bytes_ += size;
  }
  run.end = file_bytes_;
  runs_.push_back(std::move(run));
  records_.clear();
  starts_.clear();
}

std::string_view Shuffler::take(Run& run, std::size_t size) {
  if (run.buffer.size() - run.taken < size) {
    constexpr std::size_t ample = 256 << 10;
    const std::size_t share = std::min(ample, memory_bytes_ / (2 * runs_.size()));
    run.offset -= run.buffer.size() - std::exchange(run.taken, 0);
    const std::size_t count = std::min(std::max(size, share), run.end - run.offset);
    run.buffer.resize(count);
    check_temporary(fseeko(file_.get(), static_cast<off_t>(run.offset), SEEK_SET) == 0);
    check_temporary(std::fread(run.buffer.data(), 1, count, file_.get()) == count);
    run.offset += count;
  }
  return std::string_view(run.buffer).substr(std::exchange(run.taken, run.taken + size), size);
}

void Shuffler::drain(const std::function<void(std::string_view)>& visit) && {
  if (runs_.empty()) {
    shuffle();
    for (const std::uint32_t start : starts_) {
      visit({&records_[start + size_bytes], record_size_at(&records_[start])});
    }
    return;
  }
  spill();
  records_.shrink_to_fit();
  starts_.shrink_to_fit();
  std::uint64_t left = 0;
  for (const Run& run : runs_) left += run.records;
  for (; left > 0; --left) {
    auto run = runs_.begin();
    for (std::uint64_t draw = random_.next() % left; draw >= run->records; ++run) {
      draw -= run->records;
    }
    --run->records;
    visit(take(*run, record_size_at(take(*run, size_bytes).data())));
  }
}

}  // namespace clickodds
