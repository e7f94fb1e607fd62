#pragma once

#include <cstdint>
#include <memory>
#include <shared_mutex>

#include "core/features/settings.hpp"
#include "core/model/weights.hpp"
#include "core/scoring/turn_lock.hpp"

namespace clickodds {

/// What a query reads: a learner's model, or a replica's copy of its weights. Any thread may call
/// it while holding `read_lock`, and sees one version for as long as it does.
class ServedModel {
 public:
  struct Head {
    std::uint64_t version = 0;
    double r = 1;
    bool warm = false;
  };

  virtual ~ServedModel() = default;

  [[nodiscard]] std::shared_lock<TurnLock> read_lock() const { return std::shared_lock(lock_); }

  /// Null until a replica has caught up.
  [[nodiscard]] const std::shared_ptr<const FeatureSettings>& features() const { return features_; }
  /// The fields that training has seen.
  [[nodiscard]] const NameSet& fields() const { return fields_; }

  [[nodiscard]] virtual Head head() const = 0;
  [[nodiscard]] virtual Weights weights() const = 0;

 protected:
  mutable TurnLock lock_;
  std::shared_ptr<const FeatureSettings> features_;
  NameSet fields_;
};

}  // namespace clickodds
