#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "proto/replication/follower.hpp"

namespace clickodds {

struct FollowOptions {
  std::string url;  ///< A learner's, such as `https://ctr.internal:7601`.
  std::string token;
  std::string ca_file;  ///< Trusted instead of the system's authorities.
};

/// Feeds a Follower from a learner's HTTP port, on a thread of its own, and never gives up. It runs
/// inside other people's programs too, so it prints nothing and leaves their signals alone. Any
/// thread may call it.
class FeedReader {
 public:
  struct Status {
    std::optional<double> staleness;  ///< In seconds. Empty until there is a model.
    std::string error;                ///< Empty unless the last attempt failed or was declined.
    std::uint64_t errors = 0;
  };

  /// Hears, on that thread, when attempts begin to fail, and with no error when it has caught up.
  using Listener = std::function<void(std::string_view error)>;

  /// The follower must outlive it. Throws UsageError.
  FeedReader(const FollowOptions& options, Follower& follower, Listener listener = {});
  ~FeedReader();

  [[nodiscard]] Status status() const;
  /// Waits up to so long for the first model, and says whether there is one.
  bool await_model(std::chrono::duration<double> limit) const;

 private:
  class Transfer;

  static constexpr std::size_t longest_error = 500;

  void run(const std::stop_token& stop);
  void note_outcome(std::string_view error) noexcept;

  Follower& follower_;
  Listener listener_;
  std::unique_ptr<Transfer> transfer_;

  mutable std::mutex mutex_;
  mutable std::condition_variable_any changed_;
  bool serving_ = false;
  std::string error_;
  std::uint64_t errors_ = 0;

  std::jthread thread_;
};

}  // namespace clickodds
