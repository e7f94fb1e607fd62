#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "core/learning/notices.hpp"
#include "server/engine/engine.hpp"
#include "server/health/daemon_reasons.hpp"
#include "server/health/history.hpp"
#include "server/health/model_reasons.hpp"

namespace clickodds {

/// Gives a daemon its verdict. On a thread of its own it looks every two seconds, to log how the
/// verdict changes and to keep the history. Any thread may call it.
class Watch {
 public:
  /// `engine` is null on a replica. `figures` gives the stats, but for the verdict.
  Watch(const ServedModel& model, Engine* engine, Telemetry& telemetry,
        std::function<Json()> figures);

  void stop();

  /// The document of `/v1/stats`, with a verdict on the present.
  [[nodiscard]] Json stats() const;
  /// The document of `/v1/history`.
  [[nodiscard]] Json history(double seconds) const;

 private:
  [[nodiscard]] Reasons judge(const Json& figures, const Pulses& pulses) const;
  [[nodiscard]] Pulses pulses() const;
  void look();
  void take_marks() const;
  void load_history();
  void save_history();
  [[nodiscard]] When when() const;
  void pass_on_notices();
  void tell_jumps();
  void tell_changes(const Reasons& reasons);

  const ServedModel& model_;
  Engine* engine_;
  Directory* directory_;  ///< Where the history is kept. Null if nowhere.
  Telemetry& telemetry_;
  std::function<Json()> figures_;

  mutable std::mutex mutex_;
  Pulses pulses_;
  mutable History history_;
  mutable bool has_unsaved_marks_ = false;

  // Only for `look`:
  std::deque<Pulse> earlier_;
  std::shared_ptr<LearnerNotices> notices_;
  std::uint64_t jumps_told_ = 0;
  double saved_at_ = 0;
  ThrottledDiagnostics diagnostics_{Severity::warning};
  std::array<int, trouble_names.size()> looks_until_over_{};
  std::array<std::optional<Warning>, trouble_names.size()> warnings_told_;
  Loop loop_{"watch"};
};

}  // namespace clickodds
