#include "server/engine/decoders.hpp"

#include <algorithm>

namespace clickodds {

namespace {

JoinClock clock_to_resume(const State& state) {
  constexpr double longest_grace = 30;
  double now = 0;
  double grace = 0;
  for (const State* model : state.models()) {
    const Joiner& joiner = model->joiner;
    now = std::max(now, joiner.clock);
    if (joiner.pending() > 0) grace = std::clamp(joiner.window, grace, longest_grace);
  }
  return {now, grace};
}

}  // namespace

Decoders::Decoders(std::size_t count, const LiveState& live, Pipeline& pipeline,
                   Telemetry& telemetry)
    : live_(live),
      pipeline_(pipeline),
      telemetry_(telemetry),
      decoders_(count),
      clock_(clock_to_resume(live.state())) {
  adopt_models();
}

void Decoders::adopt_models() {
  constexpr std::size_t batch_bytes = 256 << 10;
  const State& state = live_.state();
  for (const State* model : state.models()) {
    if (model->joiner.window > 0 || model->label_delay.in_seconds) has_clock_ = true;
  }
  const auto warn = [this](const Notice& notice) { telemetry_.warn(notice.kind, notice.message); };
  for (std::size_t number = 0; number < decoders_.size(); ++number) {
    Decoder& decoder = decoders_[number];
    const auto deliver = [this, &decoder](Batch& batch) {
      pipeline_.submit(batch, std::exchange(decoder.done, {}), decoder.urgent);
    };
    const Batcher* const leader = number == 0 ? nullptr : &*decoders_.front().batcher;
    decoder.batcher.emplace(state, Batcher::Outlet{batch_bytes, deliver, warn}, leader, number);
    decoder.lines.json().set_outcomes(state.outcomes().known);
    decoder.lines.set_flatten(state.model.features().flatten);
  }
  const std::scoped_lock lock(mutex_);
  outcomes_ = state.outcomes();
}

Outcomes Decoders::outcomes() {
  const std::scoped_lock lock(mutex_);
  return outcomes_;
}

Decoders::Borrowed Decoders::borrow() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return pauses_ == 0; });
  Decoder& decoder = *std::ranges::find(decoders_, false, &Decoder::lent);
  decoder.lent = true;
  decoder.batcher->set_time(has_clock_ ? clock_.now() : 0, unix_time());
  lock.unlock();
  decoder.batcher->begin();
  return {&decoder, {this}};
}

void Decoders::GiveBack::operator()(Decoder* decoder) const {
  const std::scoped_lock lock(owner->mutex_);
  decoder->lent = false;
  if (owner->pauses_ > 0) owner->changed_.notify_all();
}

void Decoders::flush(Decoder& decoder, const Origin& origin) {
  const std::scoped_lock in_order(flushing_);
  if (has_clock_) {
    const std::scoped_lock lock(mutex_);
    decoder.batcher->set_time(clock_.now(), unix_time());
    submitted_ |= !origin.name.empty();
  }
  decoder.batcher->flush(origin);
}

Decoders::Pause::Pause(Decoders& decoders) : decoders_(decoders) {
  std::unique_lock lock(decoders.mutex_);
  ++decoders.pauses_;
  decoders.changed_.wait(lock,
                         [&] { return std::ranges::none_of(decoders.decoders_, &Decoder::lent); });
}

Decoders::Pause::~Pause() {
  const std::scoped_lock lock(decoders_.mutex_);
  --decoders_.pauses_;
  decoders_.changed_.notify_all();
}

void Decoders::set_behind(const void* source, bool behind) {
  if (!has_clock_) return;
  const std::scoped_lock lock(mutex_);
  clock_.set_behind(source, behind);
}

bool Decoders::tick(double elapsed) {
  const std::scoped_lock lock(mutex_);
  clock_.tick(elapsed);
  return std::exchange(submitted_, false);
}

}  // namespace clickodds
