#include "server/io/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <utility>

namespace clickodds {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

}  // namespace

void tell(std::string_view message) {
  fmt::print(stderr, "{}{}\n", isatty(STDERR_FILENO) != 0 ? erase_line : "", message);
}

ProgressLine::ProgressLine() : on_terminal_(isatty(STDERR_FILENO) != 0) {}

void ProgressLine::show(std::string_view text) {
  fmt::print(stderr, "{}{}", erase_line, text);
  shown_ = true;
  next_ = Clock::now() + interval;
}

void ProgressLine::clear() {
  if (std::exchange(shown_, false)) std::fputs(erase_line.data(), stderr);
}

}  // namespace clickodds
