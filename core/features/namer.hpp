#pragma once

#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/features/encoder.hpp"
#include "core/features/key_set.hpp"
#include "core/features/names.hpp"

namespace clickodds {

struct NamedValues {
  KeySet keys;
  std::size_t fractions = 0;
};

/// Picks out the features that have not been named yet, within fixed bounds. Each field has its
/// own quota, so that user ids cannot crowd out tomorrow's campaigns. A field that has used
/// its quota costs nothing more.
class Namer {
 public:
  static constexpr std::size_t max_fields = 4096;
  static constexpr std::size_t max_per_field = 1 << 16;
  static constexpr std::size_t max_crosses = 1 << 19;
  static constexpr std::size_t max_bytes = 64 << 20;
  /// Past some 100,000 names, looking them up misses the cache, and what is new is mostly rare.
  /// Then only clicks and 1 in 8 other events are looked at, which soon names any value that is in
  /// use.
  static constexpr std::size_t complete_bytes = 4 << 20;

  explicit Namer(const NameList& known);

  /// Adds the new names among the features that `encoder` last hashed. Always the same encoder.
  void add_new(const Encoder& encoder, const Features& features, bool click, NameList& names);

  /// Undeclared fields whose values look continuous. Each is returned once.
  std::vector<std::string> take_continuous_fields() { return std::exchange(continuous_, {}); }

 private:
  NamedValues& values_of(std::uint64_t field_seed);
  void add_single(const Single& single, NameList& names);
  void add_crosses(const Encoder& encoder, NameList& names);
  void count_bytes(const NameList::Name& name);

  std::unordered_map<std::uint64_t, NamedValues> fields_;
  NamedValues no_room_;
  KeySet crosses_;
  std::size_t bytes_ = 0;
  std::vector<std::string> continuous_;
};

}  // namespace clickodds
