#include "core/traffic/generator.hpp"
#include "proto/events/event_writer.hpp"
#include "server/app/daemon.hpp"
#include "server/commands/commands.hpp"
#include "server/commands/flags.hpp"
#include "server/commands/serve_flags.hpp"
#include "server/io/console.hpp"

namespace clickodds {
namespace {

struct DemoOptions {
  ServeOptions serve;
  TrafficSettings traffic;
  double events_per_second = 50'000;
};

/// Sends generated events at a steady rate, or as fast as they are learned.
class DemoFeed {
 public:
  DemoFeed(const DemoOptions& options, Engine& engine)
      : generator_(options.traffic),
        events_per_second_(options.events_per_second),
        engine_(engine) {
    loop_.every(std::chrono::milliseconds(20), [this] { send_what_is_due(); });
  }

  void start() { loop_.start(); }

 private:
  void send_what_is_due() {
    if (sending_->exchange(true)) return;
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::duration<double> passed = now - std::exchange(last_, now);
    std::string lines;
    for (due_ += events_per_second_ * std::min(passed.count(), 0.1); due_ >= 1; --due_) {
      generator_.next(event_);
      append_json_line(lines, event_);
    }
    engine_.submit("the demo", std::move(lines),
                   [sending = sending_](auto&&) { *sending = false; });
  }

  Generator generator_;
  double events_per_second_;
  Engine& engine_;
  Event event_;
  double due_ = 0;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  std::shared_ptr<std::atomic<bool>> sending_ = std::make_shared<std::atomic<bool>>();
  Loop loop_{"demo"};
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

/// A daemon that feeds itself generated traffic.
void run_demo(DemoOptions options) {
  ModelOptions& model = options.serve.engine.model;
  if (!model.r && !model.auto_r) model.r = 10;
  if (!model.monitor) model.monitor = {"device", "position"};

  Daemon daemon(options.serve);
  DemoFeed feed(options, daemon.engine());
  const auto example = example_query(options.traffic);
  daemon.run([&] {
    feed.start();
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

}  // namespace

void add_demo_command(CLI::App& app) {
  const auto options = std::make_shared<DemoOptions>();
  CLI::App& command = *app.add_subcommand("demo", "Serve, fed with generated traffic");
  command.footer("Example:\n  clickodds demo --ctr 0.005 -r 50");
  add_ctr_flag(command, options->traffic.ctr);
  command.add_option("--rate", options->events_per_second, "Events a second")
      ->check(between(1, 1e6));
  add_serve_flags(command, options->serve);
  command.get_option("--data-dir")->default_str("none");
  command.get_option("--r")->default_str("10");
  command.callback([&command, options] {
    fill_in_serve_flags(command, options->serve, Traffic::generated);
    run_demo(*options);
  });
}

}  // namespace clickodds
