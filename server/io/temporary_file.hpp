#pragma once

#include <cstdio>
#include <memory>

namespace clickodds {

struct CloseStream {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using TemporaryFile = std::unique_ptr<std::FILE, CloseStream>;

/// A nameless file under TMPDIR, for writing and reading.
TemporaryFile open_temporary_file();

/// Throws Failure, with the cause in `errno`, unless a step on such a file has succeeded.
void check_temporary(bool succeeded);

}  // namespace clickodds
