#include "server/storage/catalog.hpp"

#include <fmt/format.h>

#include <charconv>

#include "core/features/settings.hpp"

namespace clickodds {

std::string checkpoint_name(std::uint64_t number) {
  return fmt::format("checkpoint-{:012}", number);
}

std::string journal_name(std::uint64_t number) {
  return fmt::format("log-{:012}", number);
}

std::string witness_name(std::uint64_t number) {
  return fmt::format("begun-{:012}", number);
}

std::string kept_name(std::uint64_t number) {
  return fmt::format("kept-{:012}", number);
}

std::string sound_name(std::uint64_t number) {
  return fmt::format("sound-{:012}", number);
}

std::string waiting_name(std::size_t queue, std::uint64_t number) {
  return fmt::format("waiting{}-{:012}", queue + 1, number);
}

Catalog Catalog::of(Directory& directory) {
  Catalog catalog;
  for (const Directory::Entry& entry : directory.list()) {
    const std::string_view digits = std::string_view(entry.name).substr(entry.name.find('-') + 1);
    std::uint64_t number = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (entry.name == checkpoint_name(number)) catalog.checkpoints.emplace(number, entry);
    if (entry.name == journal_name(number)) catalog.journals.emplace(number, entry);
    if (entry.name == witness_name(number)) catalog.witnesses.emplace(number, entry);
    if (entry.name == kept_name(number)) catalog.kept.emplace(number, entry);
    if (entry.name == sound_name(number)) catalog.sound.emplace(number, entry);
    for (std::size_t queue = 0; queue < queue_number(max_models, 0); ++queue) {
      if (entry.name == waiting_name(queue, number)) catalog.waiting[queue].emplace(number, entry);
    }
  }
  return catalog;
}

}  // namespace clickodds
