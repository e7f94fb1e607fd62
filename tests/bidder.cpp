// A stand-in for a bidder, which scores one batch through libclickodds again and again.
//
//     bidder FILE-OR-URL THREADS PAUSE-IN-MICROSECONDS
//
// Its input starts with the shared terms on a line, then each item's, then an empty line. A term is
// `field=value`. For each further line, it reports in JSON on the queries since the last.

#include <clickodds.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <iostream>
#include <mutex>
#include <set>
#include <sstream>
#include <thread>
#include <utility>
#include <vector>

namespace {

thread_local std::size_t allocations = 0;

}  // namespace

// The library's own calls come here too.
[[gnu::noinline]] void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  return operator new(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
  std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept {
  std::free(memory);
}

namespace {

class Batch {
 public:
  explicit Batch(std::istream& in) {
    std::string line;
    std::getline(in, line);
    add(line, shared_);
    while (std::getline(in, line) && !line.empty()) {
      add(line, terms_);
      ends_.push_back(terms_.size());
    }
  }

  [[nodiscard]] clickodds_query query() const {
    return {shared_.data(), shared_.size(), terms_.data(), ends_.data(), ends_.size()};
  }

 private:
  void add(const std::string& line, std::vector<clickodds_term>& terms) {
    std::istringstream words(line);
    for (std::string word; words >> word;) {
      const std::size_t at = word.find('=');
      const std::string& field = *fields_.insert(word.substr(0, at)).first;
      const std::string& value = values_.emplace_back(word.substr(at + 1));
      terms.push_back({field.data(), field.size(), value.data(), value.size(), 1});
    }
  }

  std::set<std::string> fields_;
  std::deque<std::string> values_;
  std::vector<clickodds_term> shared_;
  std::vector<clickodds_term> terms_;
  std::vector<std::size_t> ends_;
};

double seconds_on(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

struct Tally {
  std::mutex mutex;
  std::uint64_t version = 0;
  std::vector<double> p;
  std::size_t failures = 0;  ///< Also answers that differ from another of their version.
  std::size_t allocations = 0;
  double cpu_seconds = 0;
  std::vector<double> latencies;
};

void bid(const std::stop_token& stop, const clickodds_model* model, const clickodds_query& query,
         std::chrono::microseconds pause, Tally& tally) {
  clickodds_scorer* const scorer = clickodds_scorer_new(model, nullptr);
  for (clickodds_answer answer; !stop.stop_requested(); std::this_thread::sleep_for(pause)) {
    allocations = 0;
    const double cpu_before = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    const double before = seconds_on(CLOCK_MONOTONIC);
    const clickodds_result result = clickodds_score(scorer, &query, &answer, nullptr);
    const double latency = seconds_on(CLOCK_MONOTONIC) - before;
    const double cpu_seconds = seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_before;

    const std::scoped_lock lock(tally.mutex);
    tally.allocations += allocations;
    tally.cpu_seconds += cpu_seconds;
    tally.latencies.push_back(latency);
    const std::vector p(answer.p, answer.p + answer.count);
    const bool disagrees =
        !tally.p.empty() && answer.model_version == tally.version && p != tally.p;
    tally.failures += result != CLICKODDS_OK || disagrees ? 1 : 0;
    tally.version = answer.model_version;
    tally.p = p;
  }
  clickodds_scorer_free(scorer);
}

void report(const clickodds_model* model, Tally& tally) {
  const std::scoped_lock lock(tally.mutex);
  std::vector<double>& latencies = tally.latencies;
  std::ranges::sort(latencies);
  const auto percentile = [&](std::size_t n) {
    return latencies.empty() ? 0 : latencies[latencies.size() * n / 100];
  };
  std::cout << R"({"model_version":)" << tally.version << R"(,"staleness":)"
            << clickodds_staleness(model, nullptr) << R"(,"queries":)" << latencies.size()
            << R"(,"failures":)" << tally.failures << R"(,"allocations":)" << tally.allocations
            << R"(,"cpu_seconds":)" << tally.cpu_seconds << R"(,"p50":)" << percentile(50)
            << R"(,"p99":)" << percentile(99) << R"(,"p":[)";
  for (const char* comma = ""; const double p : tally.p)
    std::cout << std::exchange(comma, ",") << p;
  std::cout << "]}\n" << std::flush;
  latencies.clear();
  tally.allocations = 0;
  tally.cpu_seconds = 0;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 4) return 2;
  const Batch batch(std::cin);
  clickodds_error error;
  clickodds_model* const model = std::string_view(arguments[1]).starts_with("http")
                                     ? clickodds_follow(arguments[1], nullptr, nullptr, &error)
                                     : clickodds_open(arguments[1], &error);
  if (model == nullptr || clickodds_wait(model, 60, &error) != CLICKODDS_OK) {
    std::cerr << error.message << '\n';
    clickodds_close(model);
    return 1;
  }
  Tally tally;
  std::vector<std::jthread> threads(std::stoi(arguments[2]));
  for (std::jthread& thread : threads) {
    thread = std::jthread(bid, model, batch.query(),
                          std::chrono::microseconds(std::stoi(arguments[3])), std::ref(tally));
  }
  std::cout.precision(17);
  for (std::string line; std::getline(std::cin, line);) report(model, tally);
  threads.clear();
  clickodds_close(model);
}
