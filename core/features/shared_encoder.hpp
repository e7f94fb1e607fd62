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
    if (!will_be_hashed && (event.terms.empty() || encoder_.surely_accepts(event.terms))) return {};
    Verdict verdict = encoder_.resolve(event.terms, event.layout);
    if (!verdict) stage_ = Stage::resolved;
    return verdict;
  }

  /// Of the event that `check` has just accepted for hashing.
  const Features& hash(const Event& event) {
    if (event.features != nullptr) return *event.features;
    if (std::exchange(stage_, Stage::hashed) != Stage::hashed) features_ = encoder_.hash();
    return features_;
  }

  [[nodiscard]] Encoder& encoder() { return encoder_; }
  [[nodiscard]] const Encoder& encoder() const { return encoder_; }

 private:
  enum class Stage : std::uint8_t { fresh, resolved, hashed };

  NameSet trained_;
  Encoder encoder_;
  std::uint64_t serial_ = 0;
  Stage stage_ = Stage::fresh;
  Features features_;
};

}  // namespace clickodds
