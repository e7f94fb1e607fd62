#include "server/send/link.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/write.hpp>
#include <optional>
#include <tuple>

#include "core/base/failure.hpp"

namespace clickodds {

class Link::Socket {
  using Tcp = boost::asio::ip::tcp;
  using Error = boost::system::error_code;

 public:
  Socket(const Destination& to, std::function<void(const Line&)> on_line)
      : on_line_(std::move(on_line)) {
    const std::size_t colon = to.address.rfind(':');
    if (colon == to.address.npos) throw UsageError("--to must be HOST:PORT, not {}", to.address);
    std::string host = to.address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    Error error;
    const auto endpoints = Tcp::resolver(io_).resolve(host, to.address.substr(colon + 1), error);
    if (!error)
      error = await([&](auto done) { boost::asio::async_connect(tcp_, endpoints, done); });
    if (!error) std::ignore = tcp_.set_option(Tcp::no_delay(true), error);
    if (error) throw LinkBroken(error.message());
    if (to.tls || !to.tls_ca.empty()) start_tls(host, to.tls_ca);
    read_more();
  }

  void write(std::string_view bytes) {
    const Error error = await([&](auto done) {
      on_stream([&](auto& stream) {
        boost::asio::async_write(stream, boost::asio::buffer(bytes), done);
      });
    });
    poll();
    if (error) throw LinkBroken(error.message());
  }

  void poll() {
    io_.poll();
    if (read_error_ == boost::asio::error::eof)
      throw LinkBroken("the daemon closed the connection");
    if (read_error_) throw LinkBroken(read_error_.message());
  }

  void wait() {
    if (!read_error_) run_one();
    poll();
  }

  void close() {
    Error ignored;
    std::ignore = tcp_.shutdown(Tcp::socket::shutdown_send, ignored);
    while (!read_error_) run_one();
  }

 private:
  void start_tls(const std::string& host, const std::string& ca_file) {
    namespace ssl = boost::asio::ssl;
    ssl::context context(ssl::context::tls_client);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    Error error;
    if (ca_file.empty()) std::ignore = context.set_default_verify_paths(error);
    if (!ca_file.empty()) std::ignore = context.load_verify_file(ca_file, error);
    if (error) throw Failure("cannot read certificates from {}: {}", ca_file, error.message());
    context.set_verify_mode(ssl::verify_peer);

    SSL* const session = tls_.emplace(tcp_, context).native_handle();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
      SSL_set1_host(session, host.c_str());
      SSL_set_tlsext_host_name(session, host.c_str());
    }
    error = await([&](auto done) { tls_->async_handshake(ssl::stream_base::client, done); });
    if (const long result = SSL_get_verify_result(session); result != X509_V_OK) {
      throw Failure("the certificate of {} is not trusted: {}. --tls-ca names an authority", host,
                    X509_verify_cert_error_string(result));
    }
    if (error) throw LinkBroken("the TLS handshake failed: " + error.message());
  }

  template <class Use>
  void on_stream(Use use) {
    tls_ ? use(*tls_) : use(tcp_);
  }

  void read_more() {
    const auto take = [this](Error error, std::size_t count) {
      replies_.commit(count);
      while (const auto line = replies_.next()) on_line_(*line);
      read_error_ = error;
      if (!error) read_more();
    };
    const std::span space = replies_.space();
    on_stream([&](auto& stream) {
      stream.async_read_some(boost::asio::buffer(space.data(), space.size()), take);
    });
  }

  /// Runs the operation that `start(handler)` begins to its end.
  template <class Start>
  Error await(Start start) {
    outcome_.reset();
    start([this](Error error, auto&&...) { outcome_ = error; });
    while (!outcome_) run_one();
    return *outcome_;
  }

  void run_one() {
    io_.restart();
    if (io_.run_one_for(std::chrono::minutes(1)) == 0) throw LinkBroken("no answer for a minute");
  }

  std::function<void(const Line&)> on_line_;
  LineBuffer replies_;
  boost::asio::io_context io_{1};
  Tcp::socket tcp_{io_};
  std::optional<boost::asio::ssl::stream<Tcp::socket&>> tls_;
  std::optional<Error> outcome_;
  Error read_error_;
};

Link::Link(const Destination& to, std::function<void(const Line&)> on_line)
    : socket_(std::make_unique<Socket>(to, std::move(on_line))) {}

Link::~Link() = default;

void Link::write(std::string_view bytes) {
  socket_->write(bytes);
}

void Link::poll() {
  socket_->poll();
}

void Link::wait() {
  socket_->wait();
}

void Link::close() {
  socket_->close();
}

}  // namespace clickodds
