#include "server/send/producer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

/// Not a Failure, so that it is not taken for a fault of the log that is being read.
std::runtime_error undeliverable(const Destination& to, std::string_view why) {
  return std::runtime_error(fmt::format("cannot send to {}: {}", to.address, why));
}

}  // namespace

Producer::Producer(Destination to, Hello hello, double retry_seconds, OnRejected on_rejected)
    : to_(std::move(to)),
      hello_(std::move(hello)),
      retry_for_(retry_seconds),
      on_rejected_(std::move(on_rejected)) {
  try {
    connect();
  } catch (const LinkBroken& cause) {
    throw undeliverable(to_, cause.what());
  }
}

void Producer::connect() {
  resumed_ = false;
  link_.emplace(to_, [this](const Line& line) { take_reply(line); });
  hello_.first = acknowledged_ + 1;
  std::string text;
  append_hello(text, hello_);
  link_->write(text);
  while (!resumed_) link_->wait();
  written_ = acknowledged_;
}

void Producer::take_reply(const Line& line) {
  const std::optional<Reply> reply = decode_reply(line);
  if (!reply) {
    throw undeliverable(to_,
                        "it is not the events port of a daemon, for it said " + excerpt(line.text));
  }
  if (reply->line > chunked_) throw undeliverable(to_, "it speaks of a line that was never sent");
  switch (reply->kind) {
    case Reply::Kind::resume:
      if (reply->line < acknowledged_) throw undeliverable(to_, "it has lost acknowledged lines");
      if (reply->line > acknowledged_) {
        tell(
            fmt::format("warning: the replies about {} lines were lost in the break; /v1/stats "
                        "counts any that were rejected",
                        reply->line - acknowledged_));
      }
      resumed_ = true;
      outcomes_ = reply->outcomes;
      [[fallthrough]];
    case Reply::Kind::ack:
      if (reply->line > acknowledged_) broken_since_.reset();
      acknowledged_ = std::max(acknowledged_, reply->line);
      break;
    case Reply::Kind::rejected:
      // A line that is sent again after a break is rejected again.
      if (reply->line > last_rejected_) on_rejected_(last_rejected_ = reply->line, reply->error);
      break;
    case Reply::Kind::refused:
      if (reply->retry) throw LinkBroken(reply->error);
      throw undeliverable(to_, reply->error);
    case Reply::Kind::unknown: break;
  }
}

void Producer::deliver(std::size_t bytes_to_keep) {
  if (!open_.empty()) {
    kept_bytes_ += open_.size();
    kept_.push_back({std::exchange(chunked_, lines_), lines_, open_});
    open_.clear();
  }
  while (!kept_.empty()) {  // With nothing to deliver, a break can wait until there is.
    try {
      if (!link_) connect();
      write_unsent();
      link_->poll();
      for (forget_acknowledged(); kept_bytes_ > bytes_to_keep; forget_acknowledged()) link_->wait();
      return;
    } catch (const LinkBroken& cause) {
      link_.reset();
      forget_acknowledged();
      if (!kept_.empty()) pause_after(cause);
    }
  }
}

void Producer::write_unsent() {
  auto chunk = std::ranges::upper_bound(kept_, written_, {}, &Chunk::last);
  for (; chunk != kept_.end(); ++chunk) {
    std::string_view text = chunk->text;
    for (auto line = chunk->after; line < written_; ++line) text.remove_prefix(text.find('\n') + 1);
    link_->write(text);
    written_ = chunk->last;
  }
}

void Producer::forget_acknowledged() {
  for (; !kept_.empty() && kept_.front().last <= acknowledged_; kept_.pop_front()) {
    kept_bytes_ -= kept_.front().text.size();
  }
}

void Producer::pause_after(const LinkBroken& cause) {
  using namespace std::chrono_literals;
  if (!broken_since_) {
    tell(fmt::format("warning: the connection to {} broke: {}", to_.address, cause.what()));
    broken_since_ = Clock::now();
  }
  const Clock::duration broken_for = Clock::now() - *broken_since_;
  if (broken_for >= retry_for_) throw undeliverable(to_, cause.what());
  std::this_thread::sleep_for(std::clamp<Clock::duration>(broken_for / 2, 20ms, 1s));
}

void Producer::finish() {
  deliver(0);
  try {
    if (link_) link_->close();
  } catch (const LinkBroken&) {  // NOLINT(bugprone-empty-catch): every line is safe by now.
  }
}

}  // namespace clickodds
