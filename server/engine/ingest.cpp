#include "server/engine/ingest.hpp"

#include "core/base/hash.hpp"
#include "proto/ingest/records.hpp"

namespace clickodds {

Ingest::Ingest(Loop& loop, const LiveState& live, Pipeline& pipeline, Telemetry& telemetry)
    : loop_(loop),
      live_(live),
      pipeline_(pipeline),
      telemetry_(telemetry),
      upstream_r_(live.state().upstream_r),
      sampling_(live.state().sampler.settings),
      requests_(live.state().positions.requests),
      batcher_(std::in_place, live.state(), outlet()) {
  decoder_.set_flatten(live.state().model.features().flatten);
  const Joiner& joiner = live.state().joiner;
  if (joiner.window > 0 || live.state().label_delay.in_seconds) {
    constexpr double longest_grace = 30;
    clock_.emplace(joiner.clock, joiner.pending() > 0 ? std::min(joiner.window, longest_grace) : 0);
    tell_time();
    const std::chrono::duration<double> interval(JoinClock::tick_seconds);
    loop_.every(std::chrono::round<std::chrono::milliseconds>(interval), [this] { tick(); });
  }
}

Batcher::Outlet Ingest::outlet() {
  constexpr std::size_t batch_bytes = 256 << 10;
  const auto deliver = [this](Batch& batch) {
    pipeline_.submit(batch, on_loop(std::exchange(done_, {})));
    submitted_since_tick_ = true;
  };
  const auto warn = [this](const Notice& notice) { telemetry_.warn(notice.kind, notice.message); };
  return {batch_bytes, deliver, warn};
}

void Ingest::adopt_model() {
  batcher_.emplace(live_.state(), outlet());
  decoder_.set_flatten(live_.state().model.features().flatten);
  tell_time();
}

Verdict Ingest::take(const Line& line, Stream& stream) {
  if (line.blank()) return {};
  Verdict verdict = batcher_->add(stream.source, [&](Event& event, bool skim_negative) {
    const bool wanted = telemetry_.events.wants_next();
    Verdict rejection = decoder_.decode(line, event, skim_negative && !wanted);
    if (wanted && !rejection && event.kind != EventKind::click) [[unlikely]]
      telemetry_.events.keep(event.terms, unix_time());
    return rejection;
  });
  if (verdict) [[unlikely]]
    report(*verdict, stream);
  return verdict;
}

void Ingest::take_record(std::string_view record, Stream& stream) {
  if (const Verdict rejection = unwrap_record(record)) [[unlikely]] {
    batcher_->batch().count(*rejection);
    return report(*rejection, stream);
  }
  while (!record.empty()) take(take_line(record), stream);
}

void Ingest::report(const Rejection& rejection, const Stream& stream) {
  const bool in_record = stream.origin.kind == Origin::Kind::partition;
  telemetry_.note_rejection(stream.source.name, in_record ? "offset" : "line",
                            stream.origin.position, rejection);
}

Verdict Ingest::add(const Line& line, Stream& stream) {
  ++stream.origin.position;
  Verdict verdict = take(line, stream);
  batcher_->flush_if_full(stream.origin);
  return verdict;
}

void Ingest::submit(const Origin& origin, Job done) {
  done_ = std::move(done);
  batcher_->flush(origin);
}

Stream& Ingest::lasting_stream(Origin::Kind kind, const std::string& name) {
  return streams_.try_emplace({kind, name}, open_stream(kind, name)).first->second;
}

KeyedRequest Ingest::progress_of(std::string_view key, std::string_view lines) const {
  KeyedRequest request{.key = hash_text(key), .body = hash_text(lines)};
  const auto known = requests_.by_key.find(request.key);
  if (known == requests_.by_key.end()) return request;
  if (known->second.body != request.body)
    throw KeyReused("this Idempotency-Key has been used for another body: give each its own");
  return known->second;
}

void Ingest::submit_document(const std::string& source, std::string_view key, std::string& lines,
                             std::function<void(Receipt)> done) {
  Stream& stream = lasting_stream(Origin::Kind::unnamed, source);
  Origin& origin = stream.origin = {.name = source};
  if (!key.empty()) origin.request = progress_of(key, lines);
  KeyedRequest unkeyed;
  KeyedRequest& request = origin.request ? *origin.request : unkeyed;
  Receipt& receipt = request.receipt;
  for (std::string_view rest = Padded::of(lines).text; !rest.empty();) {
    const Line line = take_line(rest);
    if (++origin.position <= request.lines) continue;
    if (Verdict rejection = take(line, stream); !rejection) {
      receipt.accepted += line.blank() ? 0 : 1;
    } else if (++receipt.rejected <= Receipt::max_errors) {
      receipt.errors.push_back({origin.position, std::move(rejection->message)});
    }
    request.lines = origin.position;
    batcher_->flush_if_full(origin);
  }
  if (origin.request) requests_.put(request);
  origin.ended = true;
  submit(origin, std::bind_front(std::move(done), receipt));
}

void Ingest::submit_records(Records& stretch) {
  Stream& stream = lasting_stream(Origin::Kind::partition, stretch.partition);
  stream.origin.landmark = stretch.landmark;
  std::string_view text = Padded::of(stretch.text).text;
  for (const auto [offset, size] : stretch.records) {
    stream.origin.position = offset;
    take_record(text.substr(0, size), stream);
    text.remove_prefix(size);
    ++stream.origin.position;
    batcher_->flush_if_full(stream.origin);
  }
  stream.origin.position = stretch.next;
  submit(stream.origin);
}

void Ingest::change_sampling(const SamplingSettings& settings, Job done) {
  batcher_->batch().new_sampling = sampling_ = settings;
  submit({}, std::move(done));
}

void Ingest::end_hold(Job done) {
  batcher_->batch().end_hold = true;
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

void Ingest::tell_time() {
  if (clock_) batcher_->intake().set_time(clock_->now(), unix_time());
}

void Ingest::tick() {
  const auto now = std::chrono::steady_clock::now();
  clock_->tick(std::chrono::duration<double>(now - std::exchange(last_tick_, now)).count());
  tell_time();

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
