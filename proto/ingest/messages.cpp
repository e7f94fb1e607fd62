#include "proto/ingest/messages.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>

#include "core/base/text.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/json_walk.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

std::optional<std::uint64_t> parse_count(std::string_view text) {
  std::uint64_t count = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, count);
  return error == std::errc{} && end == last ? std::optional(count) : std::nullopt;
}

/// A web page can make a browser send one, with a body of its choosing, to any port.
bool is_http_request(std::string_view line) {
  constexpr std::array<std::string_view, 10> methods = {"GET ",    "HEAD ",    "POST ",  "PUT ",
                                                        "DELETE ", "OPTIONS ", "PATCH ", "CONNECT ",
                                                        "TRACE ",  "PRI "};
  return std::ranges::any_of(methods, [&](auto method) { return line.starts_with(method); });
}

Verdict read_hello_key(std::string_view key, std::string_view text, Hello& hello) {
  if (key == "token") {
    hello.token = text;
  } else if (key == "producer") {
    hello.producer = text;
    if (text.size() <= Hello::max_name_bytes) return {};
    return reject(Cause::limit, "producer is longer than the limit of {} bytes",
                  Hello::max_name_bytes);
  } else if (key == "upstream_r") {
    Event event;
    if (auto rejection = read_upstream_r(text, event)) return rejection;
    hello.upstream_r = event.upstream_r;
  } else if (key == "first") {
    hello.first = parse_count(text);
    if (!hello.first)
      return reject(Cause::syntax, "first must be a line number, not {}", excerpt(text));
  } else if (key == "version" && parse_count(text) != Hello::version) {
    return reject(Cause::syntax, "version must be {}, not {}", Hello::version, excerpt(text));
  }
  return {};
}

}  // namespace

Opening decode_opening(const Line& line) {
  if (is_http_request(line.text)) {
    return {.kind = Opening::Kind::refused,
            .refusal = "this is the events port, not the HTTP port"};
  }
  if (line.too_long || line.text.find("\"hello\"") == line.text.npos) return {};

  constexpr std::array<std::string_view, 5> keys = {"version", "producer", "token", "upstream_r",
                                                    "first"};
  JsonWalk walk;
  Hello hello;
  bool has_hello = false;
  bool has_features = false;
  const auto read_key = [&](std::string_view key, JsonWalk::Value value) {
    if (std::ranges::find(keys, key) == keys.end()) return walk.skip(value);
    std::string_view text;
    if (walk.scalar(key, value, text)) return reject(Cause::syntax, "{} is malformed", key);
    return text.empty() ? Verdict{} : read_hello_key(key, text, hello);
  };
  const Verdict verdict = walk.parse(line, [&](std::string_view key, JsonWalk::Value value) {
    has_features |= key == "features";
    if (key != "hello") return walk.skip(value);
    has_hello = true;
    return walk.members(key, value, read_key);
  });
  if (has_features || !(has_hello || line.text.starts_with("{\"hello\""))) return {};
  if (!verdict) return {.kind = Opening::Kind::acknowledged, .hello = std::move(hello)};
  return {.kind = Opening::Kind::refused, .refusal = "bad hello: " + verdict->message};
}

void append_hello(std::string& out, const Hello& hello) {
  const auto to = std::back_inserter(out);
  fmt::format_to(to, R"({{"hello":{{"version":{})", Hello::version);
  if (!hello.producer.empty()) append_json_string(out += R"(,"producer":)", hello.producer);
  if (!hello.token.empty()) append_json_string(out += R"(,"token":)", hello.token);
  if (hello.upstream_r) fmt::format_to(to, R"(,"upstream_r":{})", *hello.upstream_r);
  if (hello.first) fmt::format_to(to, R"(,"first":{})", *hello.first);
  out += "}}\n";
}

void append_reply(std::string& out, const Reply& reply) {
  const auto to = std::back_inserter(out);
  if (reply.kind == Reply::Kind::resume || reply.kind == Reply::Kind::ack) {
    fmt::format_to(to, "{{\"{}\":{}", reply.kind == Reply::Kind::ack ? "ack" : "resume",
                   reply.line);
    if (!reply.outcomes.empty()) append_json_string(out += R"(,"outcomes":)", reply.outcomes);
    out += "}\n";
    return;
  }
  append_json_string(out += R"({"error":)", reply.error);
  if (reply.kind == Reply::Kind::rejected) fmt::format_to(to, R"(,"line":{})", reply.line);
  out += reply.retry ? ",\"retry\":true}\n" : "}\n";
}

std::optional<Reply> decode_reply(Padded line) {
  JsonWalk walk;
  Reply reply;
  const Verdict verdict = walk.parse(line, [&](std::string_view key, JsonWalk::Value value) {
    const bool is_count = key == "resume" || key == "ack" || key == "line";
    if (!is_count && key != "error" && key != "retry" && key != "outcomes") return walk.skip(value);
    std::string_view text;
    if (auto rejection = walk.scalar(key, value, text)) return rejection;
    if (is_count) {
      const auto count = parse_count(text);
      if (!count) return reject(Cause::syntax, "{} must be a line number", key);
      reply.line = *count;
      reply.kind = key == "line"  ? Reply::Kind::rejected
                   : key == "ack" ? Reply::Kind::ack
                                  : Reply::Kind::resume;
    } else if (key == "outcomes") {
      reply.outcomes = text;
    } else if (key == "retry") {
      reply.retry = text == "true";
    } else {
      reply.error = text;
      if (reply.kind == Reply::Kind::unknown) reply.kind = Reply::Kind::refused;
    }
    return Verdict{};
  });
  return verdict ? std::nullopt : std::optional(std::move(reply));
}

}  // namespace clickodds
