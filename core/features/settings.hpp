#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

namespace clickodds {

using NameSet = std::set<std::string, std::less<>>;

inline constexpr std::string_view default_model = "default";
/// The most models that can learn from one stream, with the default one.
inline constexpr std::size_t max_models = 16;

/// The values of a field that a fitted model knows. Any other value scores as `other`, in crosses
/// too, and has besides a weight of its own, so that online learning can tell it from the rest.
struct Vocabulary {
  NameSet values;
  std::string other;

  bool operator==(const Vocabulary&) const = default;
};

/// How a value's text becomes its name.
struct Spelling {
  bool by_value = true;  ///< See Speller. A model of release 2.1 or before goes by the text.
  NameSet exact;         ///< The fields whose text is never respelled.

  bool operator==(const Spelling&) const = default;
};

/// How terms become features. A model means nothing under other settings, so it carries them.
struct FeatureSettings {
  static constexpr std::uint32_t min_bits = 4;
  static constexpr std::uint32_t max_bits = 30;

  std::uint32_t bits = 22;
  NameSet bucket;
  NameSet numeric;
  NameSet ignore;
  bool cross_all = false;
  std::set<std::pair<std::string, std::string>> crosses;  ///< Each pair in sorted order.
  std::map<std::string, Vocabulary, std::less<>> vocabularies;
  bool flatten = false;       ///< Nested JSON becomes fields such as `device.geo.country`.
  bool interactions = false;  ///< The model has second-order terms beside its weights.
  NameSet training_only;      ///< Events have these fields, and bids cannot.
  Spelling spelling;
  bool cross_auto = false;

  /// Whether the model chooses crosses of its own, beside those that the encoder makes.
  [[nodiscard]] bool chooses_crosses() const { return cross_auto || interactions; }
  /// The slots of the table, and after them half as many for the values of chosen crosses.
  [[nodiscard]] std::size_t slot_count() const {
    return (std::size_t{chooses_crosses() ? 3U : 2U} << bits) / 2;
  }
  [[nodiscard]] bool crossed() const { return cross_all || !crosses.empty(); }

  /// Whether an event has the same features under both.
  [[nodiscard]] bool hashes_like(const FeatureSettings& other) const;

  /// Throws UsageError for settings that are out of range or contradict each other.
  void validate() const;

  bool operator==(const FeatureSettings&) const = default;
};

}  // namespace clickodds
