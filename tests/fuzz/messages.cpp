// Any bytes as a query, a hello, a reply and a stream of HTTP requests.

#include "proto/ingest/messages.hpp"

#include "proto/events/json_decoder.hpp"
#include "proto/events/query_string.hpp"
#include "proto/events/values.hpp"
#include "server/http/request_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace clickodds {
namespace {

/// A message goes into JSON and the log as it is.
void check_verdict(const Verdict& verdict, std::span<const Term> terms) {
  if (verdict) return must(is_utf8(verdict->message));
  for (const Term& term : terms) must(is_utf8(term.field) && is_utf8(term.value));
}

void read_requests(std::string_view bytes) {
  Request request;
  RequestReader reader(request);
  try {
    for (;;) {
      const RequestReader::Step step = reader.advance();
      must(request.body.size() <= 20);
      if (step == RequestReader::Step::head) reader.limit_body(20);
      if (step == RequestReader::Step::whole) reader.start_next_request();
      if (step != RequestReader::Step::need_bytes) continue;
      if (bytes.empty()) return;
      const std::span space = reader.space();
      const std::size_t count = bytes.copy(space.data(), std::min<std::size_t>(space.size(), 23));
      must(count > 0);
      reader.commit(count);
      bytes.remove_prefix(count);
    }
  } catch (const HttpError& error) {
    must(is_utf8(error.what()));
  }
}

}  // namespace

void fuzz(std::string_view bytes) {
  static JsonDecoder decoder;
  std::string copy(bytes);
  const Padded padded = Padded::of(copy);
  std::vector<Term> terms;
  std::string text;
  BatchQuery batch;
  Verdict verdict = decoder.decode_query(padded, terms);
  check_verdict(verdict, terms);
  verdict = decoder.decode_batch(padded, batch);
  check_verdict(verdict, batch.terms);
  verdict = decode_query_string(bytes, text, terms);
  check_verdict(verdict, terms);

  must(is_utf8(decode_opening(Line::of(padded)).refusal));
  decode_reply(padded);
  read_requests(bytes);
}

}  // namespace clickodds
