#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "core/base/failure.hpp"
#include "server/commands/commands.hpp"
#include "server/io/thread.hpp"

namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;

int report(const std::exception& error, int status) {
  std::fprintf(stderr, "clickodds: %s\n", error.what());
  return status;
}

int run(int argc, char** argv) {
  CLI::App app("Learns click probabilities online from sampled ad traffic.", "clickodds");
  app.set_version_flag("--version", "clickodds " CLICKODDS_VERSION);
  app.require_subcommand(1);
  app.option_defaults()->always_capture_default();
  using namespace clickodds;
  for (const auto add :
       {add_serve_command, add_join_command, add_demo_command, add_generate_command,
        add_send_command, add_train_command, add_predict_command, add_evaluate_command,
        add_coefficients_command, add_sweep_command, add_sample_command, add_rescale_command,
        add_aggregate_command, add_fit_command}) {
    add(app);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  if (std::fflush(stdout) != 0) throw Failure("cannot write to standard output");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  // Each arena reserves 64 MiB, which counts against `ulimit -v`, and busy threads seldom allocate.
  mallopt(M_ARENA_MAX, 2);
  std::signal(SIGXFSZ, SIG_IGN);  // So that a file-size limit is an error like a full disk.
  if (::getpid() == 1) clickodds::exit_on_stop_signals<failed>();
  try {
    return run(argc, argv);
  } catch (const clickodds::UsageError& error) {
    return report(error, wrong_usage);
  } catch (const std::exception& error) {
    return report(error, failed);
  }
}
