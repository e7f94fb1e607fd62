#pragma once

#include "core/traffic/generator.hpp"
#include "server/daemon/daemon.hpp"

namespace clickodds {

struct DemoOptions {
  ServeOptions serve;
  TrafficSettings traffic;
  double events_per_second = 50'000;
};

/// A daemon that feeds itself generated traffic.
void run_demo(DemoOptions options);

}  // namespace clickodds
