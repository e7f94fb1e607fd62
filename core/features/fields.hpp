#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/base/text.hpp"
#include "core/features/settings.hpp"

namespace clickodds {

struct NameGroup;

bool is_before_in_any_case(std::string_view a, std::string_view b);

/// What the settings say about one field, worked out once.
struct Field {
  enum class Kind : std::uint8_t { category, bucket, numeric, ignored };

  std::string name;
  std::uint64_t seed = 0;  ///< The hash of the name, which seeds the hashes of its values.
  Kind kind = Kind::category;
  bool exact = false;  ///< Its text is never respelled.
  bool plain = true;   ///< A category that is not `exact`, and has no vocabulary or `parts`.
  const Vocabulary* vocabulary = nullptr;
  std::vector<std::uint64_t> partners;  ///< The sorted seeds of the fields it is crossed with.
  /// Its values whose amounts the settings name as fields of their own, as `n.price` does for the
  /// `price:2.5` of field `n`. Each maps to that name.
  std::map<std::string_view, std::string_view> parts;

  Field* next = nullptr;        ///< The field that followed it last time.
  bool trained = false;         ///< Set once a query has found that the model knows it.
  std::uint64_t missed_by = 0;  ///< The number of the last query to find that it does not.
  bool marked = false;          ///< Scratch for finding repeats; false between uses.
  /// The record of it in each model's Namer, once that has looked it up.
  std::array<NameGroup*, max_models> named{};
};

/// Finds fields by name. Senders write fields in a steady order, so the usual look-up is one
/// comparison with the field that came next last time.
class FieldCache {
 public:
  /// A name that is not among the `trained` ones, but is in another letter case, means that one.
  explicit FieldCache(FeatureSettings settings, const NameSet& trained = {});
  FieldCache(const FieldCache&) = delete;
  FieldCache& operator=(const FieldCache&) = delete;

  [[nodiscard]] const FeatureSettings& settings() const { return settings_; }

  [[nodiscard]] NameSet names() const;
  /// The name of the field that this one means.
  [[nodiscard]] std::string_view as_trained(std::string_view name) const;

  /// Call between events. True if the fields that it has given have expired.
  bool forget_if_full();
  /// What precedes an event's first field.
  Field& origin() { return origin_; }

  Field& after(Field& previous, std::string_view name) {
    if (previous.next != nullptr && same_name(previous.next->name, name)) [[likely]]
      return *previous.next;
    return find(previous, name);
  }

 private:
  Field& find(Field& previous, std::string_view name);

  FeatureSettings settings_;
  std::vector<std::string> trained_;  ///< Sorted without regard to case.
  Field origin_;
  std::unordered_map<std::uint64_t, Field> fields_;
  std::size_t bytes_ = 0;
};

}  // namespace clickodds
