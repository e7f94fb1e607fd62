#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/published.hpp"

namespace clickodds {

/// The named models beside a default one. One thread changes it, and any may look a model up
/// without waiting.
template <class Model>
class Roster {
 public:
  struct Entry {
    std::string name;
    std::shared_ptr<Model> model;
  };

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<Model> find(std::string_view name) const {
    const auto entries = entries_.hold();
    const auto found = std::ranges::find(*entries, name, &Entry::name);
    return found == entries->end() ? nullptr : found->model;
  }

  [[nodiscard]] std::vector<Entry> entries() const { return *entries_.hold(); }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto held = entries_.hold(); const Entry& entry : *held) all.push_back(entry.name);
    return all;
  }

  void replace(const std::vector<Entry>& entries) {
    // Twice, so that neither side keeps a model that has left.
    for (int side = 0; side < 2; ++side) entries_.publish([&](auto& next) { next = entries; });
  }

 private:
  Published<std::vector<Entry>> entries_;
};

}  // namespace clickodds
