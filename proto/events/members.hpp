#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "proto/events/padded.hpp"

namespace clickodds {

/// Cuts a JSON object into its members without reading what is nested in them, which is several
/// times faster than parsing it. It is right about valid JSON, and does not notice most faults.
class MemberSplitter {
 public:
  /// As they are written, with their quotes.
  struct Member {
    std::string_view key;
    std::string_view value;
  };

  /// False if the text is certainly not one object.
  bool split(Padded json);
  /// They expire at the next call, or with the text.
  [[nodiscard]] std::span<const Member> members() const { return members_; }
  /// Whether a key, or a value that is a string, has a backslash.
  [[nodiscard]] bool has_escapes() const { return has_escapes_; }

 private:
  /// Each gives the size of what starts the text, or 0 if that does not end.
  std::size_t value_size(std::string_view text);
  std::size_t quoted_size(std::string_view text);
  std::size_t nested_size(std::string_view text, char open, char close);

  std::vector<Member> members_;
  bool has_escapes_ = false;
  std::vector<std::uint64_t> quotes_;
  std::vector<std::uint64_t> brackets_;
};

}  // namespace clickodds
