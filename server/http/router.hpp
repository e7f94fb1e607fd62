#pragma once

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

  /// `hosts` are the names by which the daemon may be reached, beside addresses and localhost.
  Router(std::vector<Route> routes, const Tokens& tokens, std::vector<std::string> hosts,
         RequestMetrics& metrics);

  /// Judges a request by its head. Throws HttpError, having given `response` the headers for that.
  const Entry& admit(const Request& request, Response& response) const;

  [[nodiscard]] RequestMetrics& metrics() const { return metrics_; }

 private:
  const Entry& find(const Request& request, Response& response) const;
  void keep_out_web_pages(const Request& request) const;
  [[nodiscard]] bool is_listed(std::string_view host) const;

  std::vector<Entry> entries_;
  const Tokens& tokens_;
  std::vector<std::string> hosts_;
  RequestMetrics& metrics_;
};

}  // namespace clickodds
