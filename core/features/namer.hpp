#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/base/random.hpp"
#include "core/features/encoder.hpp"
#include "core/features/names.hpp"

namespace clickodds {

/// What a Namer knows of the names of one field, or of those of the crosses.
struct NameGroup {
  struct Known {
    FeatureKey key;
    std::size_t bytes;
  };

  std::size_t quota;
  boost::unordered_flat_set<FeatureKey> keys;
  std::deque<Known> order;  ///< Oldest first.
  std::size_t fractions = 0;
};

/// Picks out the features that have no name yet, within fixed bounds. Each field has its own quota,
/// so that user ids cannot crowd out tomorrow's campaigns. Past that, a new name replaces the
/// oldest. A value that is still in use is soon named again, and so the names follow the traffic.
class Namer {
 public:
  static constexpr std::size_t max_fields = 4096;
  static constexpr std::size_t max_per_field = 1 << 16;
  static constexpr std::size_t max_crosses = 1 << 19;
  static constexpr std::size_t max_bytes = 64 << 20;
  /// Past some 100,000 names, looking them up misses the cache, and what is new is mostly rare.
  /// Then only clicks and a sample of the other events are looked at.
  static constexpr std::size_t complete_bytes = 4 << 20;
  /// A field with fewer values has them all named even so, since each comes often.
  static constexpr std::size_t few = 1000;

  /// Namers that are served by one encoder must each have another `number`.
  explicit Namer(const NameList& known, std::size_t number = 0);

  /// Whether it still looks at every event.
  [[nodiscard]] bool names_all() const { return bytes_ <= complete_bytes; }
  static bool always_looks_at(bool click, std::uint64_t serial) {
    return click || is_one_in(sample_for_values, serial);
  }

  /// Adds the new names among the features that `encoder` last hashed. `serial` counts the events.
  void add_new(Encoder& encoder, bool click, std::uint64_t serial, NameList& names);

  /// Undeclared fields whose values look continuous. Each is returned once.
  std::vector<std::string> take_continuous_fields() { return std::exchange(continuous_, {}); }

 private:
  // 1 event in so many is looked at once that costs much. It names a value that has come 100 times,
  // or a cross that has come 800 times, with a chance of 95%.
  static constexpr std::uint32_t sample_for_values = 32;
  static constexpr std::uint32_t sample_for_crosses = 256;

  NameGroup& group_of(std::uint64_t field_seed);
  [[nodiscard]] bool is_full(const NameGroup& group) const;
  void add_single(const Single& single, NameList& names);
  void add_crosses(const Encoder& encoder, bool may_replace, NameList& names);
  bool add(const NameList::Name& name, NameGroup& group, NameList& names);
  void remember(const NameList::Name& name, NameGroup& group);

  std::size_t number_;
  std::unordered_map<std::uint64_t, NameGroup> fields_;
  NameGroup no_room_{0};
  NameGroup crosses_{max_crosses};
  std::size_t bytes_ = 0;
  std::vector<std::string> continuous_;
};

}  // namespace clickodds
