#include "server/http/request_reader.hpp"

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/error.hpp>
#include <optional>

#include "core/base/text.hpp"
#include "proto/events/padded.hpp"
#include "proto/ingest/messages.hpp"

namespace clickodds {

namespace http = boost::beast::http;

namespace {

std::array<std::string*, 7> parts_of(Request& request) {
  return {&request.method,        &request.target,          &request.host, &request.origin,
          &request.authorization, &request.idempotency_key, &request.body};
}

}  // namespace

class RequestReader::Parser : public http::basic_parser<true> {
 public:
  explicit Parser(Request& request) : request_(request) {
    header_limit(max_head_bytes);
    body_limit(boost::none);  // It depends on the route.
  }

  void check_body_size(std::uint64_t bytes) const {
    if (bytes <= max_body_bytes) return;
    throw HttpError(413, "the body is longer than this route's limit of {} bytes", max_body_bytes);
  }

  std::size_t max_body_bytes = 0;
  bool expects_continue = false;
  bool is_http_1_0 = false;

 private:
  using Text = boost::beast::string_view;
  using Error = boost::system::error_code;

  void on_request_impl(http::verb, Text method, Text target, int version, Error&) override {
    request_.method.assign(method.data(), method.size());
    request_.target.assign(target.data(), target.size());
    is_http_1_0 = version == 10;
    if (!target.starts_with('/')) take_authority();
  }

  /// A target may be a whole URL, whose host then stands for the Host header (RFC 9112, 3.2.2).
  void take_authority() {
    std::string& target = request_.target;
    const std::size_t colon = target.find("://");
    if (colon == target.npos) return;
    const Text scheme(target.data(), colon);
    if (!boost::beast::iequals(scheme, "http") && !boost::beast::iequals(scheme, "https")) return;
    const std::size_t begin = colon + 3;
    const std::size_t end = std::min(target.find_first_of("/?", begin), target.size());
    request_.host = target.substr(begin, end - begin);
    if (request_.host.empty() || request_.host.find('@') != target.npos) {
      throw HttpError(400, "the URL must have a host, and no user name");
    }
    target.erase(0, end);
    if (!target.starts_with('/')) target.insert(0, "/");
  }

  /// Beast takes a body in any coding but chunked for no body at all (RFC 9112, 6.1 and 6.3).
  void check_transfer_coding(Text codings) const {
    if (is_http_1_0) throw HttpError(400, "HTTP/1.0 has no Transfer-Encoding");
    if (boost::beast::iequals(codings, "chunked")) return;
    const bool has_known_length = boost::algorithm::iends_with(codings, "chunked");
    throw HttpError(has_known_length ? 501 : 400,
                    "the only Transfer-Encoding here is chunked, not {}",
                    excerpt({codings.data(), codings.size()}));
  }

  // Newer versions of Beast have this, and older ones pass trailers as fields.
  // NOLINTNEXTLINE(modernize-use-override)
  virtual void on_trailer_field_impl(http::field, Text, Text, Error&) {}

  void on_field_impl(http::field name, Text spelled, Text value, Error&) override {
    const std::string_view text(value.data(), value.size());
    if (head_read_) return;
    switch (name) {
      case http::field::host:
        if (std::exchange(has_host_, true)) throw HttpError(400, "there are two Host headers");
        if (request_.host.empty()) request_.host = text;
        break;
      case http::field::transfer_encoding: check_transfer_coding(value); break;
      case http::field::origin: request_.origin = text; break;
      case http::field::authorization: request_.authorization = text; break;
      case http::field::expect:
        // An HTTP/1.0 client would take the 100 for the response (RFC 9110, 10.1.1).
        expects_continue = !is_http_1_0 && boost::beast::iequals(value, "100-continue");
        break;
      case http::field::content_encoding:
        if (boost::beast::iequals(value, "identity")) break;
        throw HttpError(415, "the body must not be encoded, and is in {}", excerpt(text));
      default:
        if (boost::beast::iequals(spelled, "Idempotency-Key")) request_.idempotency_key = text;
    }
  }

  std::size_t on_body_impl(Text bytes, Error&) override {
    check_body_size(request_.body.size() + bytes.size());
    request_.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }

  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, Error& error) override {
    return on_body_impl(bytes, error);
  }

  void on_header_impl(Error&) override { head_read_ = true; }
  void on_response_impl(int, Text, int, Error&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  void on_finish_impl(Error&) override {}

  Request& request_;
  bool has_host_ = false;
  bool head_read_ = false;
};

/// A parser serves for one request.
struct RequestReader::Current {
  std::optional<Parser> parser;
};

RequestReader::RequestReader(Request& request)
    : request_(request), current_(std::make_unique<Current>()), buffer_(small_bytes, '\0') {
  start_next_request();
}

RequestReader::~RequestReader() = default;

void RequestReader::start_next_request() {
  for (std::string* part : parts_of(request_)) {
    part->clear();
    if (part->capacity() > small_bytes) part->shrink_to_fit();
  }
  if (buffer_.size() > reading_bytes && end_ - begin_ <= reading_bytes) {
    space();
    buffer_.resize(reading_bytes);
    buffer_.shrink_to_fit();
  }
  current_->parser.emplace(request_);
}

std::span<char> RequestReader::space() {
  const bool is_cramped = end_ < reading_bytes || (begin_ == 0 && end_ <= max_head_bytes);
  if (end_ == buffer_.size() && is_cramped) buffer_.resize(2 * end_);
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  return std::span(buffer_).subspan(end_);
}

RequestReader::Step RequestReader::advance() {
  Parser& parser = *current_->parser;
  while (!parser.is_done()) {
    std::string_view bytes = std::string_view(buffer_).substr(begin_, end_ - begin_);
    if (!parser.got_some()) {
      // Some clients end a body with a line break that is no part of it.
      bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
      begin_ = end_ - bytes.size();
      if (starts_tls(bytes)) throw HttpError(400, "this port does not use TLS");
    }
    if (bytes.empty()) return Step::need_bytes;

    const bool had_head = parser.is_header_done();
    boost::system::error_code error;
    begin_ += parser.put(boost::asio::buffer(bytes.data(), bytes.size()), error);
    const bool wants_more = error == http::error::need_more;
    if (error == http::error::header_limit || (wants_more && end_ - begin_ > max_head_bytes)) {
      throw HttpError(431, "the URL and headers are longer than the limit of {} bytes",
                      max_head_bytes);
    }
    if (wants_more) return Step::need_bytes;
    if (error) throw HttpError(400, "this is not an HTTP/1.1 request: {}", error.message());
    if (!had_head && parser.is_header_done()) return Step::head;
  }
  return Step::whole;
}

void RequestReader::limit_body(std::size_t bytes) {
  current_->parser->max_body_bytes = bytes;
  const std::uint64_t length = current_->parser->content_length().value_or(0);
  current_->parser->check_body_size(length);
  if (length > 0) request_.body.reserve(length + Padded::padding);
}

std::size_t RequestReader::bytes_held() const {
  std::size_t bytes = buffer_.size();
  for (const std::string* part : parts_of(request_)) bytes += part->capacity();
  return bytes;
}

bool RequestReader::begun() const {
  return current_->parser->got_some();
}

bool RequestReader::has_body() const {
  return !current_->parser->is_done();
}

bool RequestReader::expects_continue() const {
  return current_->parser->expects_continue;
}

bool RequestReader::keep_alive() const {
  return current_->parser->keep_alive();
}

bool RequestReader::is_http_1_0() const {
  return current_->parser->is_http_1_0;
}

}  // namespace clickodds
