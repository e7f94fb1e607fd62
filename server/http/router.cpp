#include "server/http/router.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace clickodds {
namespace {

bool same_but_for_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string_view without_port(std::string_view authority) {
  return authority.substr(
      0, authority.find(':', authority.starts_with('[') ? authority.find(']') : 0));
}

bool is_address(std::string_view host) {
  const auto in_ipv4 = [](char c) { return c == '.' || (c >= '0' && c <= '9'); };
  return host.starts_with('[') || std::ranges::all_of(host, in_ipv4);
}

/// Whether the route is at the request's path, in which any name stands for `{name}`.
bool is_at(const Route& route, std::string_view path, std::string_view name) {
  constexpr std::string_view named = "/v1/models/{name}";
  if (name.empty()) return route.path == path;
  const std::string_view rest = path.substr(Request::models_path.size() + name.size());
  if (route.per_model) return route.path.substr(std::string_view("/v1").size()) == rest;
  return route.path.starts_with(named) && route.path.substr(named.size()) == rest;
}

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "Bearer ";
  if (!same_but_for_case(authorization.substr(0, scheme.size()), scheme)) return {};
  return authorization.substr(
      std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
}

}  // namespace

Router::Router(Route probe, const Tokens& tokens, std::vector<std::string> hosts,
               RequestMetrics& metrics)
    : tokens_(tokens), hosts_(std::move(hosts)), metrics_(metrics) {
  add(std::move(probe));
}

void Router::open(std::vector<Route> routes) {
  for (Route& route : routes) add(std::move(route));
  open_ = true;
}

void Router::add(Route route) {
  Latencies& latencies = metrics_.latencies_of(route.path);
  entries_.push_back({std::move(route), &latencies});
}

const Router::Entry& Router::admit(const Request& request, Response& response) const {
  const Entry& route = find(request, response);
  if (route.role == Role::anyone) return route;
  keep_out_web_pages(request);

  const Tokens::Answer answer = tokens_.check(bearer_token(request.authorization), route.role);
  if (answer == Tokens::Answer::granted) return route;
  if (route.role == Role::send) ++metrics_.refused_senders;
  const std::string_view role = role_names[static_cast<std::size_t>(route.role)];
  if (answer == Tokens::Answer::wrong_role) {
    throw HttpError(403, "{} needs a token with the role {}", route.path, role);
  }
  response.headers += "WWW-Authenticate: Bearer\r\n";
  if (!request.authorization.empty()) throw HttpError(401, "the token is wrong");
  throw HttpError(401, "{} needs the header Authorization: Bearer, and a token with the role {}",
                  route.path, role);
}

const Router::Entry& Router::find(const Request& request, Response& response) const {
  const std::string_view path = request.path();
  const std::string_view name = request.named_model();
  const std::string_view sent = request.method;
  const std::string_view method = sent == "HEAD" ? "GET" : sent;
  for (const Entry& route : entries_) {
    if (is_at(route, path, name) && route.method == method) return route;
  }
  if (!open_) throw HttpError(503, "the daemon is starting: its log says what it waits for");
  std::string allowed;
  for (const Entry& route : entries_) {
    if (!is_at(route, path, name)) continue;
    if (!allowed.empty()) allowed += ", ";
    allowed += route.method == "GET" ? "GET, HEAD" : route.method;
  }
  if (allowed.empty()) {
    throw HttpError(404, "there is no route {}: /openapi.yaml lists them", excerpt(path));
  }
  response.headers += fmt::format("Allow: {}\r\n", allowed);
  throw HttpError(405, "{} takes {}, not {}", path, allowed, excerpt(request.method));
}

/// A page on another site gives itself away by its Origin. One that has pointed its own name at
/// this address gives itself away by its Host, which matters only where it needs no token.
void Router::keep_out_web_pages(const Request& request) const {
  const std::string_view host = without_port(request.host);
  if (tokens_.empty() && !is_address(host) && !same_but_for_case(host, "localhost") &&
      !is_listed(host)) {
    throw HttpError(403, "the Host {} is not allowed: use an address, tokens or --allow-host",
                    excerpt(host));
  }
  if (request.origin.empty()) return;
  const std::size_t scheme = request.origin.find("://");
  if (scheme != request.origin.npos) {
    const std::string_view from = std::string_view(request.origin).substr(scheme + 3);
    if (same_but_for_case(from, request.host) || is_listed(without_port(from))) return;
  }
  throw HttpError(403, "a page from the Origin {} may not call this daemon",
                  excerpt(request.origin));
}

bool Router::is_listed(std::string_view host) const {
  return std::ranges::any_of(hosts_, [&](const std::string& listed) {
    return same_but_for_case(without_port(listed), host);
  });
}

}  // namespace clickodds
