#pragma once

#include <cstdint>
#include <functional>

#include "core/learning/batcher.hpp"
#include "server/engine/model_options.hpp"
#include "server/io/example_file.hpp"
#include "server/reports/sweep.hpp"

namespace clickodds {

/// Labelled events, hashed once for some model options, to be learned any number of times.
class HashedLog {
 public:
  /// `warn` is told of likely mistakes in the events.
  HashedLog(ModelOptions options, std::function<void(const Notice&)> warn);
  HashedLog(const HashedLog&) = delete;
  HashedLog& operator=(const HashedLog&) = delete;

  Verdict add(const Event& event);
  /// Call after the last event.
  void close();

  [[nodiscard]] std::uint64_t events() const { return events_; }
  [[nodiscard]] std::uint64_t clicks() const { return clicks_; }
  /// Those that became features.
  [[nodiscard]] const NameSet& fields() const { return fields_; }

  /// Takes an event's served logit, its label, and how many events it stands for.
  using Judge = std::function<void(double z, bool label, double weight)>;

  /// Learns the log at one r. Each event of its second half is judged by the model of a label delay
  /// before. Dropped events are judged too, so that every trial is judged on the same ones.
  SweepTrial learn(double r, std::uint64_t seed, const Judge& judge = {});
  /// Whether a trial had to judge some events by its newest weights, for want of older ones.
  [[nodiscard]] bool too_short() const { return too_short_; }

 private:
  void keep(const Batch& batch);

  ModelOptions options_;
  std::function<void(const Notice&)> warn_;
  Batcher batcher_;
  Source source_{.name = "the input"};
  ExampleFile file_;
  std::uint64_t events_ = 0;
  std::uint64_t clicks_ = 0;
  NameSet fields_;
  bool too_short_ = false;
};

double cpu_seconds();

}  // namespace clickodds
