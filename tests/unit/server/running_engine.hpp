#pragma once

#include <unistd.h>

#include <filesystem>
#include <future>

#include "server/engine/engine.hpp"

namespace clickodds {

/// A folder that is deleted with its owner.
struct ScratchFolder {
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::filesystem::path path =
      std::filesystem::temp_directory_path() / fmt::format("clickodds-test-{}", ::getpid());
};

/// A real engine with a small table. Destroying it is like a crash, since it saves nothing more.
struct RunningEngine {
  explicit RunningEngine(EngineOptions options = {})
      : engine(small(std::move(options)), telemetry) {
    engine.start();
  }

  static EngineOptions small(EngineOptions options) {
    if (options.data_dir.empty() || !std::filesystem::exists(options.data_dir))
      options.model.features.bits = 10;
    return options;
  }

  /// Calls a member of the engine, and returns its outcome or throws it.
  template <class T>
  T await(auto member, auto... arguments) {
    const auto promise = std::make_shared<std::promise<std::future<T>>>();
    auto outcome = promise->get_future();
    (engine.*member)(std::move(arguments)...,
                     [promise](std::future<T> done) { promise->set_value(std::move(done)); });
    return outcome.get().get();
  }

  /// The same for an order about the default model.
  Saved amend(auto member, const auto& argument) {
    return await<Saved>(&Engine::amend,
                        [=](Amendments& to) { return (to.*member)(default_model, argument); });
  }

  Receipt learn(std::string lines) {
    using Submit = void (Engine::*)(std::string, std::string, Done<Receipt>);
    return await<Receipt>(Submit{&Engine::submit}, "test", std::move(lines));
  }

  Counts counts() {
    Counts seen;
    engine.inspect([&](const State& state) { seen = state.counts; });
    return seen;
  }

  Telemetry telemetry;
  Engine engine;
};

}  // namespace clickodds
