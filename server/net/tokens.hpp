#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clickodds {

/// What a client must be for a route or a port. An admin is also each of the others.
enum class Role : std::uint8_t { anyone, send, query, admin };

inline constexpr std::array<std::string_view, 4> role_names = {"anyone", "send", "query", "admin"};

/// The bearer tokens. Without any, everyone has every role. No message ever holds a token.
class Tokens {
 public:
  enum class Answer : std::uint8_t { granted, unknown, wrong_role };

  /// From the environment and, if it is named, a file of `ROLE TOKEN` lines. Throws Failure.
  explicit Tokens(const std::string& path);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// Its time does not depend on how much of a token is right.
  [[nodiscard]] Answer check(std::string_view token, Role needed) const;

 private:
  static constexpr std::size_t max_bytes = 255;
  using Block = std::array<char, max_bytes + 1>;  ///< A token, zeros, and its length.

  struct Entry {
    Role role;
    Block token;
  };

  static Block block_of(std::string_view token);
  void add(Role role, std::string_view token, std::string_view where);

  std::vector<Entry> entries_;
};

}  // namespace clickodds
