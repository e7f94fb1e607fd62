#include "server/io/temporary_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "core/base/failure.hpp"

namespace clickodds {

TemporaryFile open_temporary_file() {
  std::string path = std::filesystem::temp_directory_path() / "clickodds-XXXXXX";
  const int descriptor = mkstemp(path.data());
  check_temporary(descriptor >= 0);
  unlink(path.c_str());
  TemporaryFile file(fdopen(descriptor, "w+b"));
  check_temporary(file != nullptr);
  return file;
}

void check_temporary(bool succeeded) {
  if (succeeded) return;
  throw Failure("cannot use a temporary file: {}. TMPDIR says where it goes",
                std::generic_category().message(errno));
}

}  // namespace clickodds
