#include "server/engine/decoders.hpp"

#include <algorithm>

namespace clickodds {

Decoders::Decoders(std::size_t count, const LiveState& live, Pipeline& pipeline,
                   Telemetry& telemetry)
    : live_(live), pipeline_(pipeline), telemetry_(telemetry), decoders_(count) {
  adopt_model();
  const Joiner& joiner = live.state().joiner;
  if (joiner.window == 0 && !live.state().label_delay.in_seconds) return;
  constexpr double longest_grace = 30;
  clock_.emplace(joiner.clock, joiner.pending() > 0 ? std::min(joiner.window, longest_grace) : 0);
}

void Decoders::adopt_model() {
  constexpr std::size_t batch_bytes = 256 << 10;
  const State& state = live_.state();
  const auto warn = [this](const Notice& notice) { telemetry_.warn(notice.kind, notice.message); };
  for (std::size_t number = 0; number < decoders_.size(); ++number) {
    Decoder& decoder = decoders_[number];
    const auto deliver = [this, &decoder](Batch& batch) {
      pipeline_.submit(batch, std::exchange(decoder.done, {}), decoder.urgent);
    };
    Batcher::Outlet outlet{batch_bytes, deliver, warn};
    if (number == 0) {
      decoder.batcher.emplace(state, std::move(outlet));
    } else {
      decoder.batcher.emplace(state, std::move(outlet), *decoders_.front().batcher, number);
    }
    decoder.lines.set_flatten(state.model.features().flatten);
  }
}

Decoders::Borrowed Decoders::borrow() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return pauses_ == 0; });
  Decoder& decoder = *std::ranges::find(decoders_, false, &Decoder::lent);
  decoder.lent = true;
  Intake& intake = decoder.batcher->intake();
  if (clock_) intake.set_time(clock_->now(), unix_time());
  lock.unlock();
  intake.begin();
  return {&decoder, {this}};
}

void Decoders::GiveBack::operator()(Decoder* decoder) const {
  const std::scoped_lock lock(owner->mutex_);
  decoder->lent = false;
  if (owner->pauses_ > 0) owner->changed_.notify_all();
}

void Decoders::flush(Decoder& decoder, const Origin& origin) {
  const std::scoped_lock in_order(flushing_);
  if (clock_) {
    const std::scoped_lock lock(mutex_);
    decoder.batcher->intake().set_time(clock_->now(), unix_time());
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
  if (!clock_) return;
  const std::scoped_lock lock(mutex_);
  clock_->set_behind(source, behind);
}

bool Decoders::tick(double elapsed) {
  const std::scoped_lock lock(mutex_);
  clock_->tick(elapsed);
  return std::exchange(submitted_, false);
}

}  // namespace clickodds
