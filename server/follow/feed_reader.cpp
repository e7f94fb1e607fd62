#include "server/follow/feed_reader.hpp"

#include <pthread.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "proto/replication/feed.hpp"
#include "server/follow/curl_api.hpp"

namespace clickodds {

namespace {

/// The URL to follow is that of a learner, or that of one of its models.
std::string updates_url(std::string url) {
  url.erase(url.find_last_not_of('/') + 1);
  const bool names_a_model =
      std::string_view(url).substr(0, url.rfind('/')).ends_with("/v1/models");
  return url + (names_a_model ? "/updates" : "/v1/updates");
}

}  // namespace

/// One request after another, on a connection that is kept. For one thread.
class FeedReader::Transfer {
 public:
  Transfer(const FollowOptions& options, Follower& follower)
      : url_(updates_url(options.url)), follower_(follower) {
    if (!options.url.starts_with("http://") && !options.url.starts_with("https://"))
      throw UsageError("the URL to follow must start with http:// or https://, unlike {}",
                       options.url);
    if (std::ranges::any_of(options.token, [](unsigned char c) { return c <= ' '; }))
      throw UsageError("the token has a space or a control character");
    if (!curl_) throw Failure("libcurl cannot start");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_PROXY, "");  // Not one that the environment names for reaching the internet.
    set(CURLOPT_CONNECTTIMEOUT, 5L);
    set(CURLOPT_QUICK_EXIT, 1L);  // Stopping does not wait for a slow resolver.
    // A learner is silent while it saves a new model, which can take many seconds.
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, 30L);
    set(CURLOPT_BUFFERSIZE, long{CURL_MAX_WRITE_SIZE} * 16);
    if (!options.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, options.token.c_str());
    }
    if (!options.ca_file.empty()) {
      set(CURLOPT_CAINFO, options.ca_file.c_str());
      set(CURLOPT_CAPATH, nullptr);
    }
    set(CURLOPT_ERRORBUFFER, reason_.data());
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_WRITEFUNCTION, &on_bytes);
    set(CURLOPT_NOPROGRESS, 0L);
    set(CURLOPT_XFERINFOFUNCTION, &on_progress);
  }

  /// Gives the follower what it lacks. Throws, and then the follower keeps what it has.
  void fetch(const std::stop_token& stop) {
    bytes_.clear();
    set(CURLOPT_URL, (place_ ? url_ + "?after=" + place_->text() : url_).c_str());
    set(CURLOPT_XFERINFODATA, &stop);
    const CURLcode result = api_.easy_perform(curl_.get());
    if (thrown_) {
      place_.reset();  // Only a snapshot is sure to put that right.
      std::rethrow_exception(std::exchange(thrown_, nullptr));
    }
    if (result != CURLE_OK)
      throw Failure("{}", reason_[0] != 0 ? reason_.data() : api_.easy_strerror(result));
    if (status() != 200) throw Failure("status {}: {}", status(), problem());
    if (!bytes_.empty() || !place_) throw Damage("the reply is not a feed of updates");
  }

 private:
  void set(CURLoption option, auto value) { api_.easy_setopt(curl_.get(), option, value); }

  [[nodiscard]] long status() const {
    long code = 0;
    api_.easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  /// A proxy's answer need not be a problem document.
  [[nodiscard]] std::string problem() const {
    const auto json = nlohmann::json::parse(bytes_, nullptr, false);
    const auto detail = json.find("detail");
    return detail != json.end() && detail->is_string() ? detail->get<std::string>() : "no reason";
  }

  void take(std::string_view more) {
    constexpr std::size_t longest_problem = 4096;
    if (status() != 200) {
      bytes_ += more.substr(0, longest_problem - bytes_.size());
      return;
    }
    std::string_view rest = bytes_ += more;
    while (const std::optional<Piece> piece = take_piece(rest)) {
      if (follower_.take(*piece) == Follower::Outcome::ignored)
        throw Damage("an update is missing");
      if (piece->last) place_ = {piece->publisher, piece->serial};
    }
    bytes_.erase(0, bytes_.size() - rest.size());
  }

  static std::size_t on_bytes(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.take({data, size});
      return size;
    } catch (const std::exception&) {
      transfer.thrown_ = std::current_exception();  // It must not pass through C.
      return 0;
    }
  }

  /// libcurl calls it at least once a second.
  static int on_progress(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
  }

  std::string url_;
  Follower& follower_;
  std::optional<FeedPlace> place_;
  std::string bytes_;  ///< Of the reply, that have not been used yet.
  std::exception_ptr thrown_;
  std::array<char, CURL_ERROR_SIZE> reason_{};
  const CurlApi& api_ = CurlApi::get();
  std::unique_ptr<CURL, decltype(api_.easy_cleanup)> curl_{api_.easy_init(), api_.easy_cleanup};
};

FeedReader::FeedReader(const FollowOptions& options, Follower& follower, Listener listener)
    : follower_(follower),
      listener_(std::move(listener)),
      transfer_(std::make_unique<Transfer>(options, follower)) {
  error_.reserve(longest_error);
  sigset_t all;
  sigfillset(&all);
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &all, &before);  // The new thread inherits this.
  const auto restore = [](sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restored(&before, restore);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

FeedReader::~FeedReader() = default;

void FeedReader::run(const std::stop_token& stop) {
  // Twice as often as the learner makes an update. Asking in vain costs it next to nothing.
  constexpr std::chrono::milliseconds between_requests{250};
  pthread_setname_np(pthread_self(), "clickodds-feed");
  while (!stop.stop_requested()) {
    try {
      transfer_->fetch(stop);
      follower_.begin_serving();
      note_outcome(follower_.declining() ? Follower::why_declined : "");
    } catch (const std::exception& failure) {
      if (!stop.stop_requested()) note_outcome(failure.what());
    }
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, between_requests, [] { return false; });
  }
}

void FeedReader::note_outcome(std::string_view error) noexcept {
  std::unique_lock lock(mutex_);
  const bool failed = !error.empty();
  const bool is_news = failed == error_.empty() || (!failed && !serving_) ||
                       (error == Follower::why_declined && error != error_);
  error_.assign(error.substr(0, longest_error));  // It has the room, so this cannot fail.
  errors_ += failed ? 1 : 0;
  serving_ = follower_.first().current()->features != nullptr;
  lock.unlock();
  changed_.notify_all();
  if (is_news && listener_) listener_(error);
}

FeedReader::Status FeedReader::status() const {
  const std::scoped_lock lock(mutex_);
  Status status{.error = error_, .errors = errors_};
  if (!serving_) return status;
  const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
  status.staleness = std::max(0.0, now.count() - follower_.first().current()->time);
  return status;
}

bool FeedReader::await_model(std::chrono::duration<double> limit) const {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, limit, [this] { return serving_; });
}

}  // namespace clickodds
