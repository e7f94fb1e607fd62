#include "server/io/shuffler.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <map>

namespace clickodds {
namespace {

TEST_CASE("a shuffler gives every copy back whole, however little memory it has") {
  for (const std::size_t memory : {16, 300, 1 << 20}) {
    Shuffler shuffler(memory, 1);
    std::map<std::string, std::uint64_t> added;
    for (std::size_t i = 0; i < 100; ++i) {
      const std::string record(i, static_cast<char>(i));
      added[record] = i == 7 ? 500 : 1 + i % 3;
      shuffler.add(record, added[record]);
    }
    std::map<std::string, std::uint64_t> given;
    std::move(shuffler).drain([&](std::string_view record) { ++given[std::string(record)]; });
    CHECK(given == added);
  }
}

TEST_CASE("every order is equally likely, also when the records pass through a file") {
  constexpr int trials = 2400;
  std::map<std::string, int> orders;
  for (int seed = 0; seed < trials; ++seed) {
    Shuffler shuffler(27, seed);  // It holds three.
    for (const char* record : {"a", "b", "c", "d"}) shuffler.add(record);
    std::string order;
    std::move(shuffler).drain([&](std::string_view record) { order += record; });
    ++orders[order];
  }
  CHECK(orders.size() == 24);
  constexpr double expected = trials / 24.0;
  for (const auto& entry : orders)
    CHECK(std::abs(entry.second - expected) < 4 * std::sqrt(expected));
}

}  // namespace
}  // namespace clickodds
