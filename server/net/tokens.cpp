#include "server/net/tokens.hpp"

#include <openssl/crypto.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "core/base/failure.hpp"
#include "server/io/file.hpp"

namespace clickodds {

Tokens::Tokens(const std::string& path) {
  for (const auto& [role, variable] : {std::pair(Role::send, "CLICKODDS_SEND_TOKEN"),
                                       std::pair(Role::query, "CLICKODDS_QUERY_TOKEN"),
                                       std::pair(Role::admin, "CLICKODDS_ADMIN_TOKEN")}) {
    if (const char* token = std::getenv(variable)) add(role, token, variable);
  }
  if (path.empty()) return;

  const std::size_t before = entries_.size();
  std::istringstream lines(read_text_file(path));
  std::string line;
  for (int number = 1; std::getline(lines, line); ++number) {
    std::string role;
    std::string token;
    std::string more;
    std::istringstream(line) >> role >> token >> more;
    if (role.empty() || role.starts_with('#')) continue;
    const std::string where = fmt::format("{} line {}", path, number);
    const auto* const named = std::find(role_names.begin() + 1, role_names.end(), role);
    if (named == role_names.end() || !(more.empty() || more.starts_with('#'))) {
      throw UsageError("{} must be a role (send, query or admin), a space and a token", where);
    }
    add(static_cast<Role>(named - role_names.begin()), token, where);
  }
  if (entries_.size() == before) throw UsageError("{} holds no token", path);
}

void Tokens::add(Role role, std::string_view token, std::string_view where) {
  const bool visible = std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; });
  if (token.empty() || token.size() > max_bytes || !visible) {
    throw UsageError("the token in {} must be 1 to {} visible ASCII characters", where, max_bytes);
  }
  entries_.push_back({role, block_of(token)});
}

Tokens::Block Tokens::block_of(std::string_view token) {
  Block block{};
  if (token.size() <= max_bytes)
    block.back() = static_cast<char>(token.copy(block.data(), max_bytes));
  return block;
}

Tokens::Answer Tokens::check(std::string_view token, Role needed) const {
  if (empty() || needed == Role::anyone) return Answer::granted;
  const Block given = block_of(token);
  bool known = false;
  bool granted = false;
  for (const Entry& entry : entries_) {
    const bool same = CRYPTO_memcmp(entry.token.data(), given.data(), given.size()) == 0;
    known |= same;
    granted |= same && (entry.role == needed || entry.role == Role::admin);
  }
  return granted ? Answer::granted : known ? Answer::wrong_role : Answer::unknown;
}

}  // namespace clickodds
