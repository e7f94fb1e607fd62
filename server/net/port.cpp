#include "server/net/port.hpp"

#include <vector>

#include "core/base/failure.hpp"
#include "server/io/diagnostics.hpp"
#include "server/net/connection.hpp"

namespace clickodds {
namespace {

using Acceptor = asio::ip::tcp::acceptor::rebind_executor<Executor>::other;

asio::ip::tcp::endpoint resolve_address(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  const std::string port = colon == address.npos ? "" : address.substr(colon + 1);
  if (colon == 0 || port.empty() || port.size() > 5 ||
      port.find_first_not_of("0123456789") != port.npos || std::stoi(port) > UINT16_MAX) {
    throw UsageError("an address is HOST:PORT, such as 127.0.0.1:7600, not {}", address);
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  asio::io_context context;
  boost::system::error_code error;
  const auto found = asio::ip::tcp::resolver(context).resolve(
      host, port, asio::ip::resolver_base::numeric_service, error);
  if (error) throw UsageError("cannot listen on {}: {}", address, error.message());
  for (const auto& entry : found) {
    if (entry.endpoint().address().is_v4()) return entry;
  }
  return *found.begin();
}

Acceptor listen_on(const Executor& executor, const std::string& address) {
  try {
    return {executor, resolve_address(address)};
  } catch (const boost::system::system_error& error) {
    throw Failure("cannot listen on {}: {}", address, error.code().message());
  }
}

std::optional<asio::ssl::context> load_tls(const PortOptions& options) {
  if (options.tls_certificate.empty()) return std::nullopt;
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  // A ticket that a plain sender leaves unread would turn its close into a reset.
  SSL_CTX_set_num_tickets(context.native_handle(), 0);
  context.set_options(SSL_OP_NO_RENEGOTIATION);

  boost::system::error_code error;
  const auto check = [&](std::string_view flag, const std::string& path) {
    if (!error) return;
    const bool readable = ::access(path.c_str(), R_OK) == 0;
    throw Failure("cannot use {} {}: {}", flag, path,
                  readable ? error.message() : std::generic_category().message(errno));
  };
  std::ignore = context.use_certificate_chain_file(options.tls_certificate, error);
  check("--tls-cert", options.tls_certificate);
  std::ignore = context.use_private_key_file(options.tls_key, asio::ssl::context::pem, error);
  check("--tls-key", options.tls_key);
  if (SSL_CTX_check_private_key(context.native_handle()) != 1) {
    throw Failure("--tls-key {} is not the key of {}", options.tls_key, options.tls_certificate);
  }
  return context;
}

}  // namespace

/// It is shared with its coroutines, which live until their loops are destroyed.
class Port::Listener {
 public:
  Listener(PortOptions options, std::span<Loop* const> loops, PortCounts& counts, Protocol protocol)
      : options_(std::move(options)),
        tls_(load_tls(options_)),
        loops_(loops.begin(), loops.end()),
        rosters_(loops.size()),
        counts_(counts),
        protocol_(std::move(protocol)) {}

  static Task<> accept(std::shared_ptr<Listener> self, Acceptor acceptor) {
    self->acceptor_ = &acceptor;
    Timer pause(acceptor.get_executor());
    for (std::size_t turn = 0; !self->closed_; ++turn) {
      const std::size_t loop = turn % self->loops_.size();
      const Executor executor = self->loops_[loop]->context().get_executor();
      auto [error, socket] = co_await acceptor.async_accept(executor, awaited);
      if (!error && self->admit(socket)) {
        auto connection =
            std::make_unique<Connection>(std::move(socket), self->options_, self->counts_);
        spawn(executor, greet(self, std::move(connection), loop));
      } else if (error && !self->closed_) {  // Most likely there are no file descriptors left.
        self->diagnostics_("cannot accept a connection: {}", error.message());
        pause.expires_after(std::chrono::milliseconds(50));
        co_await pause.async_wait(awaited);
      }
    }
    self->acceptor_ = nullptr;
  }

  void tick(std::size_t loop) {
    for (Connection& connection : rosters_[loop]) connection.tick();
  }

  static void close(const std::shared_ptr<Listener>& self) {
    self->closed_ = true;
    for (std::size_t loop = 0; loop < self->loops_.size(); ++loop) {
      self->loops_[loop]->post([self, loop] {
        if (loop == 0 && self->acceptor_ != nullptr) self->acceptor_->close();
        for (Connection& open : self->rosters_[loop]) open.cut_off(Connection::Cutoff::shutdown);
      });
    }
  }

 private:
  using Roster = boost::intrusive::list<Connection, boost::intrusive::constant_time_size<false>>;

  bool admit(Socket& socket) {
    if (counts_.open < options_.max_connections) return true;
    ++counts_.refused;
    const std::string reason =
        fmt::format("the port is at its limit of {} connections", options_.max_connections);
    diagnostics_("a client was turned away: {} (--max-connections)", reason);
    boost::system::error_code gone;  // A new socket has room for this, so it cannot block.
    if (!tls_) socket.write_some(asio::buffer(protocol_.turn_away(reason)), gone);
    return false;
  }

  static Task<> greet(std::shared_ptr<Listener> self, std::unique_ptr<Connection> connection,
                      std::size_t loop) {
    ++self->counts_.accepted;
    self->rosters_[loop].push_back(*connection);
    if (self->closed_) connection->cut_off(Connection::Cutoff::shutdown);
    if (self->tls_) {
      if (const auto error = co_await connection->start_tls(*self->tls_)) {
        ++self->counts_.refused;
        self->diagnostics_("TLS with {} failed: {}", connection->peer(), error.message());
        co_return;
      }
    }
    self->protocol_.serve(std::move(connection), loop);
  }

  PortOptions options_;
  std::optional<asio::ssl::context> tls_;
  std::vector<Loop*> loops_;
  std::vector<Roster> rosters_;  ///< The connections of each loop.
  PortCounts& counts_;
  Protocol protocol_;
  Acceptor* acceptor_ = nullptr;  ///< It runs on the first loop.
  std::atomic<bool> closed_ = false;
  ThrottledDiagnostics diagnostics_;
};

bool is_loopback(const std::string& address) {
  return resolve_address(address).address().is_loopback();
}

void check_free(std::initializer_list<std::string> addresses) {
  asio::io_context context;
  std::vector<Acceptor> held;
  for (const std::string& address : addresses)
    held.push_back(listen_on(context.get_executor(), address));
}

void check_tls(const PortOptions& options) {
  if (options.tls_certificate.empty() != options.tls_key.empty()) {
    throw UsageError("--tls-cert and --tls-key go together");
  }
  load_tls(options);
}

Port::Port(const std::string& address, const PortOptions& options, std::span<Loop* const> loops,
           PortCounts& counts, Protocol protocol)
    : listener_(std::make_shared<Listener>(options, loops, counts, std::move(protocol))) {
  const Executor executor = loops[0]->context().get_executor();
  Acceptor acceptor = listen_on(executor, address);
  address_ = address_text(acceptor.local_endpoint());
  spawn(executor, Listener::accept(listener_, std::move(acceptor)));
  for (std::size_t loop = 0; loop < loops.size(); ++loop) {
    loops[loop]->every(Connection::tick_interval,
                       [listener = listener_, loop] { listener->tick(loop); });
  }
}

void Port::close() {
  Listener::close(listener_);
}

}  // namespace clickodds
