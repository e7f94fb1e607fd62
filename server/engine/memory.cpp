#include "server/engine/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "core/base/failure.hpp"
#include "core/model/slot.hpp"

namespace clickodds {
namespace {

/// Two tables, as in a change, the copy for queries, and the one that is a label delay late.
std::uint64_t peak_bytes(const FeatureSettings& settings) {
  const std::uint64_t table = std::uint64_t{sizeof(Slot)} << settings.bits;
  const std::uint64_t halves =
      2 + (settings.chooses_crosses() ? 1 : 0) + (settings.interactions ? 1 : 0);
  return 2 * halves * table;
}

/// The machine's memory, or the lowest limit of the process's control groups.
std::uint64_t memory_limit() {
  std::uint64_t least = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE);
  const auto obey = [&](const std::filesystem::path& file) {
    if (std::uint64_t limit = 0; std::ifstream(file) >> limit) least = std::min(least, limit);
  };
  const std::filesystem::path root = "/sys/fs/cgroup";
  obey(root / "memory/memory.limit_in_bytes");
  obey(root / "memory.max");
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    std::filesystem::path group = root;
    for (const auto& part : std::filesystem::path(line.substr(4)))
      obey((group /= part) / "memory.max");
  }
  return least;
}

}  // namespace

void require_address_space(const FeatureSettings& settings) {
  const std::uint64_t bytes = peak_bytes(settings);
  void* const pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                             MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) {
    throw UsageError(
        "a table of {} bits takes up to {} MiB of memory, which this process may not map: use "
        "fewer bits, or raise its limit",
        settings.bits, bytes >> 20);
  }
  ::munmap(pages, bytes);
}

void require_room(const State& state, const State* replaced, const FeatureSettings& settings) {
  const std::uint64_t bytes = peak_bytes(settings);
  if (replaced != nullptr && bytes <= peak_bytes(replaced->model.features())) return;
  std::uint64_t others = 0;  // Only one model changes at a time, so these lack the fourth table.
  for (const State* model : state.models())
    others += model == replaced ? 0 : peak_bytes(model->model.features()) / 4 * 3;
  if (const std::uint64_t limit = memory_limit(); bytes + others > limit) {
    throw UsageError("a table of {} bits takes up to {} MiB of memory{}, and there are {} MiB",
                     settings.bits, bytes >> 20,
                     others == 0 ? "" : fmt::format(", the other models {} MiB", others >> 20),
                     limit >> 20);
  }
  require_address_space(settings);
}

}  // namespace clickodds
