#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/traffic/generator.hpp"

namespace clickodds {

struct GenerateOptions {
  enum class Format : std::uint8_t { jsonl, vw, csv };
  static constexpr std::array<std::string_view, 3> format_names = {"jsonl", "vw", "csv"};

  TrafficSettings traffic;
  std::uint64_t count = 100'000;
  Format format = Format::jsonl;
  std::string out = "-";
  std::string truth;  ///< Where to write the true probabilities, if anywhere.
};

void run_generate(const GenerateOptions& options);

}  // namespace clickodds
