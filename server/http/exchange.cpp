#include "server/http/exchange.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <ctime>

#include "proto/events/event_writer.hpp"

namespace clickodds {
namespace {

std::string_view reason_phrase(int status) {
  switch (status) {
    case 200: return "OK";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 408: return "Request Timeout";
    case 409: return "Conflict";
    case 413: return "Content Too Large";
    case 415: return "Unsupported Media Type";
    case 422: return "Unprocessable Content";
    case 431: return "Request Header Fields Too Large";
    case 501: return "Not Implemented";
    case 503: return "Service Unavailable";
    default: return "Internal Server Error";
  }
}

void append_number(std::string& out, std::size_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

/// The time as RFC 9110, 5.6.7 spells it. Each thread formats it once a second.
std::string_view date_now() {
  thread_local std::time_t second = 0;
  thread_local std::string text;
  if (const std::time_t now = std::time(nullptr); std::exchange(second, now) != now) {
    text = fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(now));
  }
  return text;
}

}  // namespace

void Response::clear() {
  status = 200;
  content_type = json;
  headers.clear();
  body.clear();
  if (body.capacity() > small_body_bytes) body.shrink_to_fit();
  download.clear();
  download_bytes = 0;
}

void Response::problem(int problem_status, std::string_view detail) {
  download.clear();
  download_bytes = 0;
  status = problem_status;
  content_type = "application/problem+json";
  body = fmt::format(R"({{"type":"about:blank","title":"{}","status":{},"detail":)",
                     reason_phrase(status), status);
  append_json_string(body, detail);
  body += "}\n";
}

void Response::append_head(std::string& out, bool keep_alive) const {
  append_number(out += "HTTP/1.1 ", status);
  (out += ' ').append(reason_phrase(status));
  out.append("\r\nDate: ").append(date_now());
  out.append("\r\nContent-Type: ").append(content_type);
  append_number(out += "\r\nContent-Length: ", body.size() + download_bytes);
  out += "\r\nX-Content-Type-Options: nosniff\r\n";
  if (!keep_alive) out += "Connection: close\r\n";
  out.append(headers).append("\r\n");
}

void Exchange::add_to_download(std::string_view bytes) {
  constexpr std::size_t piece_bytes = 64 << 10;
  memory.cover_or_overdraw(response.download_bytes += bytes.size());
  for (std::shared_ptr piece = open_piece_.lock(); !bytes.empty();) {
    if (!piece || piece->size() == piece_bytes) {
      open_piece_ = piece = std::make_shared<std::string>();
      piece->reserve(piece_bytes);
      response.download.push_back(piece);
    }
    const std::string_view part = bytes.substr(0, piece_bytes - piece->size());
    *piece += part;
    bytes.remove_prefix(part.size());
  }
}

void Exchange::share_in_download(std::shared_ptr<const std::string> piece) {
  memory.cover_or_overdraw(response.download_bytes += piece->size());
  response.download.push_back(std::move(piece));
  open_piece_.reset();
}

}  // namespace clickodds
