#pragma once

#include <map>

#include "server/health/model_watch.hpp"

namespace clickodds {

/// Gives a daemon its verdict, which includes each model's. On a thread of its own it has each
/// ModelWatch look every two seconds. Any thread may call it.
class Watch {
 public:
  /// `engine` is null on a replica. `figures` gives the stats of the daemon and its default model.
  Watch(const ServedModels& models, Engine* engine, Telemetry& telemetry,
        std::function<Json()> figures);

  void stop();

  /// The document of `/v1/stats`, with a verdict on the present.
  [[nodiscard]] Json stats() const;

  /// Null if there is no such model.
  [[nodiscard]] std::shared_ptr<const ModelWatch> of(std::string_view name) const;

 private:
  using Named = std::map<std::string, std::shared_ptr<ModelWatch>, std::less<>>;

  Named named() const;

  const ServedModels& models_;
  Engine* engine_;
  Telemetry& telemetry_;
  const std::shared_ptr<ModelWatch> first_;
  mutable std::mutex mutex_;
  mutable Named named_;
  Loop loop_{"watch"};
};

}  // namespace clickodds
