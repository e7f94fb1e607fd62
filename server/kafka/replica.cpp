#include "server/kafka/replica.hpp"

#include <nlohmann/json.hpp>

namespace clickodds {

void Replica::start() {
  thread_ = start_thread("kafka-replica", [this] {
    for (bool serving = false; !stopping_;) {
      take_next();
      if (serving || !reader_.caught_up() || !follower_.begin_serving()) continue;
      serving = true;
      announce(Severity::info, "caught up with model version {}", follower_.head().version);
    }
  });
}

void Replica::take_next() try {
  using enum Follower::Outcome;
  const std::optional<Piece> piece = reader_.next();
  if (!piece) return;
  const std::uint64_t before = follower_.head().version;
  const bool was_declining = follower_.declining();
  const Follower::Outcome outcome = follower_.take(*piece);
  if (outcome == went_back) {
    announce(Severity::warning,
             "the topic was made anew: the model goes back from version {} to {}", before,
             follower_.head().version);
  }
  if (outcome == declined && !was_declining)
    announce(Severity::error, "cannot follow the learner: {}", Follower::why_declined);
  if (outcome != ignored && outcome != gathered) health_.recover();
} catch (const Damage& damage) {
  health_.fail(damage.what());  // The next snapshot will put it right.
}

void Replica::report(Json& stats) const {
  Json json = health_.report();
  if (const auto version = follower_.first().current(); version->features) {
    stats["model_version"] = version->head.version;
    stats["r"] = version->head.r;
    json["staleness_seconds"] = std::max(0.0, unix_time() - version->time);
  }
  stats["replica"] = stats["kafka"]["replica"] = json;
  if (follower_.declining() && !health_.failing())
    stats["replica"].update(Json{{"failing", true}, {"error", Follower::why_declined}});
}

}  // namespace clickodds
