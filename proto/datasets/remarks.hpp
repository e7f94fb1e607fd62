#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "core/features/settings.hpp"

namespace clickodds {

/// Tells the user of a choice that was made for them.
using Remark = std::function<void(const std::string&)>;

/// Makes each remark about a file once, however many rows call for it.
class Remarks {
 public:
  explicit Remarks(Remark remark) : remark_(std::move(remark)) {}

  /// Lets a caller skip the work of wording one.
  [[nodiscard]] bool made(std::string_view topic) const {
    constexpr std::size_t most_topics = 20;  // A file may bring new ones with every row.
    return topics_.size() == most_topics || topics_.contains(topic);
  }

  template <class... Args>
  void once(std::string_view topic, fmt::format_string<Args...> format, Args&&... args) {
    if (made(topic)) return;
    topics_.emplace(topic);
    remark_(fmt::format(format, std::forward<Args>(args)...));
  }

 private:
  Remark remark_;
  NameSet topics_;
};

}  // namespace clickodds
