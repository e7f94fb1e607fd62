#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <nlohmann/json_fwd.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/notice.hpp"
#include "core/health/query_sample.hpp"
#include "core/scoring/served_model.hpp"
#include "server/io/diagnostics.hpp"
#include "server/io/thread.hpp"
#include "server/net/port.hpp"

namespace clickodds {

using Json = nlohmann::ordered_json;

/// What may explain a jump in the history.
enum class Mark : std::uint8_t {
  start,
  hold,
  trouble,
  recovery,
  restart,
  rollback,
  change,
  jump,
  cross
};

struct Marked {
  double time;
  Mark kind;
  std::string message;
};

/// What the daemon notices of one model that is no part of that, and so starts afresh with each
/// run. Any thread may call it.
class ModelTelemetry {
 public:
  std::atomic<std::uint64_t> predictions = 0;
  std::atomic<std::uint64_t> unknown_fields = 0;   ///< Features of queries.
  std::atomic<std::uint64_t> bounded_amounts = 0;  ///< In queries, beyond the learned range.
  QuerySample queries{unix_time};

  void mark(Mark kind, std::string message);
  /// Those since the last call, oldest first.
  std::vector<Marked> take_marks();

  void report(Json& stats) const;

 private:
  std::mutex mutex_;
  std::vector<Marked> marks_;
};

/// The same for the daemon as a whole.
class Telemetry {
 public:
  PortCounts events_port;
  PortCounts http_port;

  /// That of the model which has this name. It goes when the model does.
  std::shared_ptr<ModelTelemetry> of(std::string_view name,
                                     const std::shared_ptr<const ServedModel>& model);

  /// Logs a message and counts it, unless the same has been said before.
  void warn_once(Warning kind, const std::string& message);
  void warn(Warning kind, const std::string& message);

  /// `unit` is what `line` counts: lines, or the offsets of a partition.
  void note_rejection(std::string_view source, std::string_view unit, std::uint64_t line,
                      const Rejection& rejection);

  void report(Json& stats) const;

 private:
  struct RejectedLine {
    double time;
    std::string source;
    std::uint64_t line;
    Cause kind;
    std::string message;
  };
  struct Warned {
    double time;
    Warning kind;
    std::string message;
  };

  mutable std::mutex mutex_;
  std::array<std::uint64_t, warning_names.size()> warning_counts_{};
  std::set<std::string> said_;
  std::deque<Warned> warnings_;
  std::deque<RejectedLine> rejections_;
  const std::shared_ptr<ModelTelemetry> of_default_ = std::make_shared<ModelTelemetry>();
  std::map<std::weak_ptr<const ServedModel>, std::shared_ptr<ModelTelemetry>, std::owner_less<>>
      of_named_;
  std::array<ThrottledDiagnostics, warning_names.size()> warning_diagnostics_;
  ThrottledDiagnostics rejection_diagnostics_;
};

}  // namespace clickodds
