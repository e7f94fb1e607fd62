#pragma once

#include <deque>
#include <string>
#include <vector>

#include "server/http/exchange.hpp"
#include "server/metrics/request_metrics.hpp"
#include "server/net/tokens.hpp"

namespace clickodds {

/// Decides who may call what. The handlers of one router all run on one thread.
class Router {
 public:
  struct Entry : Route {
    Latencies* latencies;
  };

  /// It has only the `probe` until it is opened. `hosts` are the names by which the daemon may be
  /// reached, beside addresses and localhost.
  Router(Route probe, const Tokens& tokens, std::vector<std::string> hosts,
         RequestMetrics& metrics);

  /// Adds the other routes. Call it on the router's thread.
  void open(std::vector<Route> routes);

  /// Judges a request by its head. Throws HttpError, having given `response` the headers for that.
  const Entry& admit(const Request& request, Response& response) const;

  [[nodiscard]] RequestMetrics& metrics() const { return metrics_; }

 private:
  void add(Route route);
  const Entry& find(const Request& request, Response& response) const;
  void keep_out_web_pages(const Request& request) const;
  [[nodiscard]] bool is_listed(std::string_view host) const;

  std::deque<Entry> entries_;  ///< A request in hand may point at one while more are added.
  bool open_ = false;
  const Tokens& tokens_;
  std::vector<std::string> hosts_;
  RequestMetrics& metrics_;
};

}  // namespace clickodds
