#include "server/net/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include "server/net/asio.hpp"

namespace clickodds {
namespace {

Task<> repeat_job(std::chrono::milliseconds interval, Job job) {
  for (Timer timer(co_await asio::this_coro::executor);;) {
    timer.expires_after(interval);
    co_await timer.async_wait(awaited);
    job();
  }
}

}  // namespace

Loop::Loop(const char* name) : name_(name), context_(std::make_unique<Context>()) {}

Loop::~Loop() {
  stop();
}

void Loop::start() {
  thread_ = start_thread(name_, [this] {
    const auto keep_running = asio::make_work_guard(context_->get_executor());
    context_->run();
  });
}

void Loop::stop() {
  context_->stop();
  thread_ = {};
}

void Loop::post(Job job) {
  asio::post(context_->get_executor(), std::move(job));
}

void Loop::call(const Job& job) {
  post_and_wait(job, [this](Job posted) { post(std::move(posted)); });
}

void Loop::every(std::chrono::milliseconds interval, Job job) {
  spawn(context_->get_executor(), repeat_job(interval, std::move(job)));
}

}  // namespace clickodds
