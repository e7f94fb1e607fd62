#include "server/cli/commands.hpp"

namespace clickodds {

void add_daemon_commands(CLI::App&) {}

}  // namespace clickodds
