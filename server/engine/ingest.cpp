#include "server/engine/ingest.hpp"

#include "core/base/hash.hpp"
#include "proto/ingest/records.hpp"

namespace clickodds {
namespace {

KeyedRequest progress_of(const KeyedRequests& requests, std::string_view key,
                         std::string_view lines) {
  KeyedRequest request{.key = hash_text(key), .body = hash_text(lines)};
  const auto known = requests.by_key.find(request.key);
  if (known == requests.by_key.end()) return request;
  if (known->second.body != request.body)
    throw KeyReused("this Idempotency-Key has been used for another body: give each its own");
  return known->second;
}

}  // namespace

Ingest::Ingest(Loop& loop, Decoders& decoders, const LiveState& live, Pipeline& pipeline,
               Telemetry& telemetry)
    : loop_(loop),
      decoders_(decoders),
      live_(live),
      pipeline_(pipeline),
      telemetry_(telemetry),
      upstream_r_(live.state().upstream_r) {}

Verdict Ingest::take(const Line& line, Stream& stream) {
  if (line.blank()) return {};
  Decoders::Decoder& own = decoder();
  Verdict verdict = own.batcher->add(stream.source, [&](Event& event, std::size_t skim_bytes) {
    return own.lines.decode(line, event, skim_bytes);
  });
  if (verdict) [[unlikely]]
    report(*verdict, stream);
  return verdict;
}

void Ingest::take_record(std::string_view record, Stream& stream) {
  if (const Verdict rejection = unwrap_record(record)) [[unlikely]] {
    decoder().batcher->count(*rejection);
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
  flush_if_full(stream.origin);
  return verdict;
}

void Ingest::flush_if_full(const Origin& origin) {
  if (borrowed_ && borrowed_->batcher->full()) decoders_.flush(*borrowed_, origin);
}

void Ingest::submit(const Origin& origin, Job done, bool urgent) {
  Decoders::Decoder& own = decoder();
  own.done = on_loop(std::move(done));
  own.urgent = urgent;
  decoders_.flush(own, origin);
  borrowed_.reset();
}

Stream& Ingest::lasting_stream(Origin::Kind kind, const std::string& name) {
  return streams_.try_emplace({kind, name}, open_stream(kind, name)).first->second;
}

void Ingest::submit_document(const std::string& source, std::string_view key, std::string& lines,
                             KeyedRequests& requests, std::function<void(Receipt)> done) {
  Stream& stream = lasting_stream(Origin::Kind::unnamed, source);
  Origin& origin = stream.origin = {.name = source};
  if (!key.empty()) origin.request = progress_of(requests, key, lines);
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
    flush_if_full(origin);
  }
  if (origin.request) requests.put(request);
  origin.ended = true;
  submit(origin, std::bind_front(std::move(done), receipt));
}

void Ingest::submit_records(Records& stretch) {
  Stream& stream = lasting_stream(Origin::Kind::partition, stretch.partition);
  stream.origin.landmark = stretch.landmark;
  std::string_view text = Padded::of(stretch.text).text;
  const std::uint64_t partition = hash_text(stretch.partition);
  for (const auto [offset, size] : stretch.records) {
    // So a record is kept or dropped whichever thread takes it, and again when it is read again.
    decoder().batcher->draw_at(partition + offset);
    stream.origin.position = offset;
    take_record(text.substr(0, size), stream);
    text.remove_prefix(size);
    ++stream.origin.position;
    flush_if_full(stream.origin);
  }
  stream.origin.position = stretch.next;
  submit(stream.origin);
}

void Ingest::change_sampling(std::string_view model, const SamplingSettings& settings, Job done) {
  decoder().batcher->batch(model).new_sampling = settings;
  submit({}, std::move(done));
}

void Ingest::end_hold(std::string_view model, Job done) {
  decoder().batcher->batch(model).end_hold = true;
  submit({}, std::move(done));
}

void Ingest::when_learned(Job done) {
  pipeline_.after_learning(on_loop(std::move(done)));
}

void Ingest::when_learned(const std::string& producer, std::function<void(std::uint64_t)> done) {
  pipeline_.after_learning(
      [&loop = loop_, &state = live_.state(), producer, done = std::move(done)]() mutable {
        loop.post(std::bind_front(std::move(done), state.positions.lines_of(producer)));
      });
}

/// The job is moved, so that what it holds is also destroyed on the loop.
Job Ingest::on_loop(Job job) {
  if (!job) return {};
  return [&loop = loop_, job = std::move(job)]() mutable { loop.post(std::exchange(job, {})); };
}

}  // namespace clickodds
