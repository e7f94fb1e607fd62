// The ceiling for the daemon's HTTP port: Asio, no parsing, and a fixed reply to each read.

#include <array>
#include <cstdio>
#include <string_view>
#include <utility>

#include <boost/asio.hpp>

namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Socket = asio::ip::tcp::socket::rebind_executor<Executor>::other;
using Acceptor = asio::ip::tcp::acceptor::rebind_executor<Executor>::other;
using Task = asio::awaitable<void, Executor>;
constexpr asio::use_awaitable_t<Executor> awaited;

Task answer(Socket socket) {
  constexpr std::string_view reply =
      "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 32\r\n\r\n"
      "{\"p\":0.0031,\"model_version\":812}";
  socket.set_option(asio::ip::tcp::no_delay(true));
  for (std::array<char, 4096> request{};;) {
    co_await socket.async_read_some(asio::buffer(request), awaited);
    co_await asio::async_write(socket, asio::buffer(reply), awaited);
  }
}

Task accept_all(Acceptor acceptor) {
  for (;;) {
    Socket socket = co_await acceptor.async_accept(awaited);
    asio::co_spawn(acceptor.get_executor(), answer(std::move(socket)), asio::detached);
  }
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape)
  asio::io_context context(1);
  Acceptor acceptor(context.get_executor(), {asio::ip::address_v4::loopback(), 0});
  std::printf("%d\n", acceptor.local_endpoint().port());
  std::fflush(stdout);
  asio::co_spawn(context.get_executor(), accept_all(std::move(acceptor)), asio::detached);
  context.run();
}
