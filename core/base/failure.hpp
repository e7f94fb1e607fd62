#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace clickodds {

/// Ends a command or a request. The message is for the user and names the cause.
class Failure : public std::runtime_error {
 public:
  template <class... Args>
  explicit Failure(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A failure that other flags would avoid: exit status 2.
class UsageError : public Failure {
 public:
  using Failure::Failure;
};

}  // namespace clickodds
