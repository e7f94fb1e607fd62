#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/failure.hpp"
#include "core/features/settings.hpp"
#include "server/http/memory_budget.hpp"
#include "server/io/thread.hpp"
#include "server/net/tokens.hpp"

namespace clickodds {

/// The parts of a request that the daemon looks at. A header that was not sent is empty.
struct Request {
  static constexpr std::string_view models_path = "/v1/models/";

  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string idempotency_key;
  std::string body;

  [[nodiscard]] std::string_view path() const {
    return std::string_view(target).substr(0, target.find('?'));
  }
  /// The NAME of a path that begins `/v1/models/NAME`, or else nothing.
  [[nodiscard]] std::string_view named_model() const {
    if (!path().starts_with(models_path)) return {};
    const std::string_view rest = path().substr(models_path.size());
    return rest.substr(0, rest.find('/'));
  }
  /// The model that it is about.
  [[nodiscard]] std::string_view model() const {
    const std::string_view name = named_model();
    return name.empty() ? default_model : name;
  }
  [[nodiscard]] std::string_view query() const {
    return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
  }
};

struct Response {
  static constexpr std::string_view json = "application/json";
  static constexpr std::size_t small_body_bytes = 8 << 10;

  int status = 200;
  std::string_view content_type = json;  ///< Of a string literal.
  std::string headers;                   ///< Any others, each with its CRLF.
  std::string body;
  /// Follows the body, in pieces that never have to be moved, and that responses may share.
  std::vector<std::shared_ptr<const std::string>> download;
  std::size_t download_bytes = 0;

  /// Keeps the memory of a small one.
  void clear();
  /// Makes it an RFC 9457 problem document.
  void problem(int problem_status, std::string_view detail);
  /// The status line and the headers.
  void append_head(std::string& out, bool keep_alive) const;
};

/// Thrown by a handler, for a problem document with that status.
class HttpError : public Failure {
 public:
  template <class... Args>
  HttpError(int http_status, fmt::format_string<Args...> format, Args&&... args)
      : Failure(format, std::forward<Args>(args)...), status(http_status) {}

  int status;
};

/// One request and its response.
struct Exchange {
  explicit Exchange(MemoryBudget& budget) : memory(budget) {}

  /// Runs `handle`. If that fails, the response becomes a problem document.
  void attempt(const auto& handle) {
    try {
      handle();
    } catch (const HttpError& error) {
      response.problem(error.status, error.what());
    } catch (const Failure& failure) {
      response.problem(500, failure.what());
    } catch (const std::bad_alloc&) {
      response.problem(503, "the daemon has no memory for this request");
    }
  }

  /// Adds to a response that may be as large as the model. Throws HttpError if there is no room.
  void add_to_download(std::string_view bytes);
  /// The same without a copy. It counts in full, since this may be the last to hold it.
  void share_in_download(std::shared_ptr<const std::string> piece);

  MemoryBudget::Lease memory;
  Request request;
  Response response;
  /// Puts off the response until the job that this returns is called, once, on any thread. The
  /// exchange belongs to the handler until then.
  std::function<Job()> defer;

 private:
  std::weak_ptr<std::string> open_piece_;  ///< The last of the download, if it can be added to.
};

struct Route {
  using Handler = std::function<void(Exchange&)>;

  std::string_view method;
  std::string_view path;
  Role role;
  Handler handle;
  std::size_t max_body_bytes = 1 << 20;
  /// Whether `/v1/REST` is also there as `/v1/models/{name}/REST`.
  bool per_model = false;
};

/// The same routes, each of them for every model.
inline std::vector<Route> for_every_model(std::vector<Route> routes) {
  for (Route& route : routes) route.per_model = true;
  return routes;
}

}  // namespace clickodds
