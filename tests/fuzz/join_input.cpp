// Any bytes as a line for a join worker, which must skim it as the parser reads it, and as the
// progress that another worker has committed.

#include "core/base/failure.hpp"
#include "proto/formats/join_progress.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tests/unit/skimmed.hpp"

namespace clickodds {

void fuzz(std::string_view bytes) {
  const std::string line(bytes.substr(0, bytes.find('\n')));
  must(skims_as_parsed(line, false) && skims_as_parsed(line, true));
  try {
    const std::string written = write_join_progress(read_join_progress(1000, bytes));
    must(write_join_progress(read_join_progress(1000, written)) == written);
  } catch (const Failure&) {
    return;
  }
}

}  // namespace clickodds
