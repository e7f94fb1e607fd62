#include "server/commands/demo.hpp"

#include "proto/events/event_writer.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

class DemoFeed {
 public:
  static constexpr std::chrono::milliseconds interval{20};

  DemoFeed(const DemoOptions& options, Ingest& ingest)
      : generator_(options.traffic),
        events_per_second_(options.events_per_second),
        ingest_(ingest),
        stream_(ingest.open_stream(Origin::Kind::unnamed, "the demo")) {}

  void send_what_is_due() {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> passed = now - std::exchange(last_, now);
    for (due_ += events_per_second_ * std::min(passed.count(), 0.1); due_ >= 1; --due_) {
      generator_.next(event_);
      line_.clear();
      append_json_line(line_, event_);
      std::string_view text = Padded::of(line_).text;
      ++stream_.origin.position;
      ingest_.add(take_line(text), stream_);
      if (ingest_.full()) ingest_.submit(stream_.origin);
    }
    ingest_.submit(stream_.origin);
  }

 private:
  Generator generator_;
  double events_per_second_;
  Ingest& ingest_;
  Stream stream_;
  Event event_;
  std::string line_;
  double due_ = 0;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

/// The query for one event, and its true probability.
std::pair<std::string, double> example_query(const TrafficSettings& traffic) {
  Generator generator(traffic);
  Event event;
  const double p = generator.next(event);
  std::string query;
  for (const Term& term : event.terms) {
    query += fmt::format("{}{}={}", query.empty() ? '?' : '&', term.field, term.value);
  }
  return {query, p};
}

}  // namespace

void run_demo(DemoOptions options) {
  ModelOptions& model = options.serve.trainer.model;
  if (!model.r && !model.auto_r) model.r = 10;
  if (!model.monitor) model.monitor = {"device", "position"};

  Daemon daemon(options.serve);
  DemoFeed feed(options, daemon.trainer().ingest);
  daemon.trainer().loop.every(DemoFeed::interval, [&] { feed.send_what_is_due(); });
  const auto example = example_query(options.traffic);
  daemon.run([&] {
    tell(fmt::format(R"(
Learning from {1} generated events a second, {2:g}% of them clicks. Try:

  The status page:  {0}/

  A prediction, whose true probability is {3:.3g}:
    curl '{0}/v1/predict{4}'

  Keep only 1 in 50 non-clicks, and see that predictions do not jump:
    curl -X PUT -d '{{"r":50}}' {0}/v1/sampling

  The strongest weights:
    curl '{0}/v1/coefficients?top=10&format=csv'

Ctrl-C stops it.
)",
                     daemon.url(), options.events_per_second, 100 * options.traffic.ctr,
                     example.second, example.first));
  });
}

}  // namespace clickodds
