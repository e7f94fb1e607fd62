#pragma once

#include "core/features/encoder.hpp"

namespace clickodds {

/// An Encoder for all the models that hash alike. It checks and hashes an event once, however many
/// ask, and tells events apart by their `serial`. For one thread.
class SharedEncoder {
 public:
  SharedEncoder(FeatureSettings settings, NameSet trained)
      : trained_(std::move(trained)), encoder_(std::move(settings), trained_) {}

  /// Whether it gives the features that an encoder made from these would.
  [[nodiscard]] bool suits(const FeatureSettings& settings, const NameSet& trained) const {
    return settings.hashes_like(encoder_.settings()) && std::ranges::includes(trained_, trained);
  }

  /// Applies the settings and the limits. An event that will not be hashed may take less work.
  Verdict check(const Event& event, bool will_be_hashed) {
    if (std::exchange(serial_, event.serial) != event.serial || serial_ == 0) stage_ = Stage::fresh;
    if (stage_ != Stage::fresh || event.features != nullptr) return {};
    if (!will_be_hashed && event.terms.empty()) return {};
    const bool known = encoder_.knows(event.terms, event.layout);
    if (!known) {
      if (!will_be_hashed && encoder_.takes_any_value() && event.terms.size() <= max_features)
        return {};
      if (auto rejection = encoder_.resolve(event.terms, event.layout)) return rejection;
    }
    stage_ = known ? Stage::known : Stage::resolved;
    return {};
  }

  /// Of the event that `check` has just accepted for hashing.
  const Features& hash(const Event& event) {
    if (event.features != nullptr) return *event.features;
    if (stage_ != Stage::hashed)
      features_ = stage_ == Stage::known ? encoder_.hash_known(event.terms) : encoder_.hash();
    stage_ = Stage::hashed;
    return features_;
  }

  [[nodiscard]] Encoder& encoder() { return encoder_; }
  [[nodiscard]] const Encoder& encoder() const { return encoder_; }

 private:
  enum class Stage : std::uint8_t { fresh, known, resolved, hashed };

  NameSet trained_;
  Encoder encoder_;
  std::uint64_t serial_ = 0;
  Stage stage_ = Stage::fresh;
  Features features_;
};

}  // namespace clickodds
