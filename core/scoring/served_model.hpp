#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/base/published.hpp"
#include "core/features/settings.hpp"
#include "core/model/weights.hpp"

namespace clickodds {

/// All that a query reads. It never changes while anyone holds it.
struct Version {
  struct Head {
    std::uint64_t version = 0;
    double r = 1;
    bool warm = false;
  };

  /// Null until a replica has caught up, and once a model is deleted. That may happen between any
  /// two looks, so the rest is then still safe to read, as a model that knows nothing.
  std::shared_ptr<const FeatureSettings> features;
  /// Those that training has seen.
  std::shared_ptr<const NameSet> fields = std::make_shared<NameSet>();
  Weights weights = Weights::none();
  Head head;
  double time = 0;        ///< When the learner had it, in Unix seconds.
  bool has_table = true;  ///< False if its slots are empty, because no query has come yet.
};

/// The latest version of a learner's model, of a replica's copy or of a file. Any thread may read
/// it, while one thread makes the versions.
class ServedModel {
 public:
  using Hold = Published<Version>::Hold;

  /// For all but the slots.
  [[nodiscard]] Hold current() const { return versions_.hold(); }

  /// A learner keeps a copy of its table only once it has been asked for one. So the very first
  /// query may have to wait for the batches that are being learned. No other does.
  [[nodiscard]] Hold current_with_table() const {
    if (!queried()) queried_ = true;
    for (;;) {
      const std::uint32_t seen = count_;
      if (Hold version = current(); version->has_table) return version;
      count_.wait(seen);
    }
  }

 protected:
  [[nodiscard]] bool queried() const { return queried_; }

  /// The weights must stay as they are until the next call returns.
  void publish(const Version& version) {
    versions_.publish([&](Version& next) { next = version; });
    ++count_;
    count_.notify_all();
  }

 private:
  Published<Version> versions_;
  std::atomic<std::uint32_t> count_ = 0;
  mutable std::atomic<bool> queried_ = false;
};

/// A default model and the named ones beside it. Any thread may call it.
class ServedModels {
 public:
  virtual ~ServedModels() = default;

  [[nodiscard]] virtual const ServedModel& first() const = 0;
  /// Null if there is none. One that is deleted stays safe to ask, and has no features.
  [[nodiscard]] virtual std::shared_ptr<const ServedModel> named(std::string_view name) const = 0;
  [[nodiscard]] virtual std::vector<std::string> names() const = 0;

  /// The same as `named`, but it also finds the default model.
  [[nodiscard]] std::shared_ptr<const ServedModel> find(std::string_view name) const {
    if (name != default_model) return named(name);
    return {std::shared_ptr<void>(), &first()};
  }
};

}  // namespace clickodds
