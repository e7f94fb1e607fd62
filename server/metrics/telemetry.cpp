#include "server/metrics/telemetry.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>
#include <utility>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

/// Room is made at the cost of the commonest kind, so that a flood of one hides no other.
template <class T>
void remember_recent(std::deque<T>& recent, T entry) {
  constexpr std::size_t kept = 20;
  recent.push_front(std::move(entry));
  if (recent.size() <= kept) return;
  std::array<std::size_t, 256> counts{};
  const auto count_of = [&](const T& one) -> auto& {
    return counts[static_cast<std::uint8_t>(one.kind)];
  };
  for (const T& one : recent) ++count_of(one);
  const auto oldest = std::ranges::max_element(recent | std::views::reverse, {}, count_of);
  recent.erase(std::next(oldest).base());
}

Json port_json(const PortCounts& counts) {
  return {{"open", counts.open.load()},
          {"accepted", counts.accepted.load()},
          {"refused", counts.refused.load()},
          {"timed_out", counts.timed_out.load()}};
}

}  // namespace

void Telemetry::warn_once(Warning kind, const std::string& message) {
  constexpr std::size_t max_said = 1000;  // Clients choose the names in them.
  {
    const std::scoped_lock lock(mutex_);
    if (said_.size() == max_said || !said_.insert(message).second) return;
  }
  warn(kind, message);
}

void Telemetry::warn(Warning kind, const std::string& message) {
  const auto index = static_cast<std::size_t>(kind);
  {
    const std::scoped_lock lock(mutex_);
    ++warning_counts_[index];
    remember_recent(warnings_, {unix_time(), kind, message});
  }
  warning_diagnostics_[index]("{}", message);  // Whoever reads it then finds it counted.
}

void Telemetry::note_rejection(std::string_view source, std::string_view unit, std::uint64_t line,
                               const Rejection& rejection) {
  rejection_diagnostics_("rejected {} {} of {}: {}", unit, line, excerpt(source),
                         rejection.message);
  const std::scoped_lock lock(mutex_);
  remember_recent(rejections_,
                  {unix_time(), std::string(source), line, rejection.cause, rejection.message});
}

std::shared_ptr<ModelTelemetry> Telemetry::of(std::string_view name,
                                              const std::shared_ptr<const ServedModel>& model) {
  if (name == default_model) return of_default_;
  const std::scoped_lock lock(mutex_);
  std::erase_if(of_named_, [](const auto& entry) { return entry.first.expired(); });
  std::shared_ptr<ModelTelemetry>& found = of_named_[model];
  if (!found) found = std::make_shared<ModelTelemetry>();
  return found;
}

void ModelTelemetry::mark(Mark kind, std::string message) {
  const std::scoped_lock lock(mutex_);
  marks_.push_back({unix_time(), kind, std::move(message)});
}

std::vector<Marked> ModelTelemetry::take_marks() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(marks_, {});
}

void ModelTelemetry::report(Json& stats) const {
  stats["predictions"] = predictions.load();
  stats["unknown_query_fields"] = unknown_fields.load();
  stats["out_of_range_amounts"] = bounded_amounts.load();
}

void Telemetry::report(Json& stats) const {
  stats["connections"] = {{"events", port_json(events_port)}, {"http", port_json(http_port)}};

  const std::scoped_lock lock(mutex_);
  for (std::size_t kind = 0; kind < warning_names.size(); ++kind) {
    stats["warnings"][std::string(warning_names[kind])] = warning_counts_[kind];
  }
  Json warnings = Json::array();
  for (const auto& [time, kind, message] : warnings_) {
    const std::string_view name = warning_names[static_cast<std::size_t>(kind)];
    warnings.push_back({{"time", time}, {"kind", name}, {"message", message}});
  }
  stats["recent_warnings"] = std::move(warnings);
  Json rejections = Json::array();
  for (const auto& [time, source, line, cause, message] : rejections_) {
    rejections.push_back({{"time", time},
                          {"source", source},
                          {"line", line},
                          {"cause", cause_names[static_cast<std::size_t>(cause)]},
                          {"error", message}});
  }
  stats["recent_rejections"] = std::move(rejections);
}

}  // namespace clickodds
