#include "server/engine/ingest.hpp"

namespace clickodds {

Ingest::Ingest(Loop& loop, const LiveState& live, Pipeline& pipeline, Telemetry& telemetry,
               double upstream_r)
    : loop_(loop),
      live_(live),
      pipeline_(pipeline),
      telemetry_(telemetry),
      upstream_r_(upstream_r),
      sampling_(live.state().sampler.settings),
      intake_(live.state()) {
  const Joiner& joiner = live.state().joiner;
  if (joiner.window > 0) {
    constexpr double longest_grace = 30;
    clock_.emplace(joiner.clock, joiner.pending() > 0 ? std::min(joiner.window, longest_grace) : 0);
    intake_.set_time(clock_->now(), unix_time());
    const std::chrono::duration<double> interval(JoinClock::tick_seconds);
    loop_.every(std::chrono::round<std::chrono::milliseconds>(interval), [this] { tick(); });
  }
}

Verdict Ingest::add(const Line& line, Stream& stream) {
  if (line.blank()) return {};
  Verdict verdict = decoder_.decode(line, event_, intake_.ignores_next_negative());
  if (!verdict) verdict = intake_.add(event_, stream.source, *batch_);
  if (verdict) [[unlikely]] {
    batch_->count(*verdict);
    const bool from_kafka = stream.origin.kind == Origin::Kind::partition;
    telemetry_.note_rejection(stream.source.name, from_kafka ? "offset" : "line",
                              stream.origin.position, *verdict);
  }
  return verdict;
}

void Ingest::submit(const Origin& origin, Job done) {
  for (const Notice& notice : intake_.take_notices()) {
    const bool continuous = notice.kind == Notice::Kind::continuous_field;
    telemetry_.warn(continuous ? Warning::continuous_field : Warning::upstream_r_mismatch,
                    notice.message);
  }
  batch_->origin = origin;
  intake_.seal(*batch_);
  pipeline_.submit(batch_, on_loop(std::move(done)));
  submitted_since_tick_ = true;
}

void Ingest::change_sampling(const SamplingSettings& settings, Job done) {
  batch_->new_sampling = sampling_ = settings;
  submit({}, std::move(done));
}

void Ingest::end_hold(Job done) {
  batch_->end_hold = true;
  submit({}, std::move(done));
}

void Ingest::when_learned(Job done) {
  pipeline_.after_learning(on_loop(std::move(done)));
}

std::uint64_t Ingest::lines_of(const std::string& producer) const {
  const auto lock = live_.read_lock();
  return live_.state().positions.lines_of(producer);
}

/// The job is moved, so that what it holds is also destroyed on the loop.
Job Ingest::on_loop(Job job) {
  if (!job) return {};
  return [&loop = loop_, job = std::move(job)]() mutable { loop.post(std::exchange(job, {})); };
}

void Ingest::tick() {
  const auto now = std::chrono::steady_clock::now();
  clock_->tick(std::chrono::duration<double>(now - std::exchange(last_tick_, now)).count());
  intake_.set_time(clock_->now(), unix_time());

  // The learner hears of the time through batches, so windows need them even when nothing comes.
  const bool waiting = [&] {
    const auto lock = live_.read_lock();
    const Joiner& joiner = live_.state().joiner;
    return joiner.pending() > 0 || !joiner.click_order.empty();
  }();
  if (waiting && !submitted_since_tick_ && pipeline_.status().queued_bytes == 0) submit({});
  submitted_since_tick_ = false;
}

}  // namespace clickodds
