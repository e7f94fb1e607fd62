#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

#include "core/learning/notices.hpp"
#include "server/engine/engine.hpp"
#include "server/health/daemon_reasons.hpp"
#include "server/health/history.hpp"
#include "server/health/model_reasons.hpp"

namespace clickodds {

/// Gives one model its verdict, and keeps its history. That of the default model also judges the
/// daemon. Any thread may call it, but only one may `look`.
class ModelWatch {
 public:
  /// The file of a named model's history is called this, and then the name.
  static constexpr std::string_view named_history = "history.";

  /// `engine` is null on a replica, and else the model must be its. `figures` gives the stats, but
  /// for the verdict and for what the model's telemetry has.
  ModelWatch(std::string name, std::shared_ptr<const ServedModel> model, Engine* engine,
             Telemetry& telemetry, std::function<Json()> figures);

  [[nodiscard]] const ServedModel* model() const { return model_.get(); }

  /// Logs how the verdict has changed, and adds to the history.
  void look();
  /// Saves the history for the last time.
  void stop();
  /// Deletes it instead, for a model that has been deleted.
  void discard();

  /// The document of `/v1/stats`, with a verdict on the present.
  [[nodiscard]] Json stats() const;
  /// The document of `/v1/history`.
  [[nodiscard]] Json history(double seconds) const;

 private:
  [[nodiscard]] Reasons judge(const Json& figures, const Pulses& pulses) const;
  [[nodiscard]] Pulses pulses() const;
  [[nodiscard]] Json figures() const;
  [[nodiscard]] std::string about(std::string_view message) const;
  void take_marks() const;
  void load_history();
  void save_history();
  [[nodiscard]] When when() const;
  void pass_on_notices();
  void tell_jumps();
  void tell_crosses();
  void tell_changes(const Reasons& reasons);

  std::string name_;
  std::string history_file_;
  std::shared_ptr<const ServedModel> model_;
  Engine* engine_;
  const LiveModel* live_;  ///< The same model. Null on a replica.
  Directory* directory_;   ///< Where the history is kept. Null if nowhere.
  std::mutex directory_mutex_;
  Telemetry& telemetry_;
  std::shared_ptr<ModelTelemetry> own_telemetry_;
  std::function<Json()> figures_;

  mutable std::mutex mutex_;
  Pulses pulses_;
  mutable History history_;
  mutable bool has_unsaved_marks_ = false;

  // Only for `look`:
  std::deque<Pulse> earlier_;
  /// Only for the learner's thread, which makes them at its first turn.
  std::shared_ptr<std::optional<LearnerNotices>> notices_ =
      std::make_shared<std::optional<LearnerNotices>>();
  std::uint64_t jumps_told_ = 0;
  std::map<std::string, double> crosses_told_;
  double saved_at_ = 0;
  ThrottledDiagnostics diagnostics_{Severity::warning};
  std::array<int, trouble_names.size()> looks_until_over_{};
  std::array<std::optional<Warning>, trouble_names.size()> warnings_told_;
};

}  // namespace clickodds
