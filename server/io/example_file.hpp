#pragma once

#include "core/features/examples.hpp"
#include "server/io/temporary_file.hpp"

namespace clickodds {

/// Labelled examples in a nameless file under TMPDIR, to be read any number of times.
class ExampleFile {
 public:
  /// Only before the first `for_each`.
  void append(const ExampleList& list);

  template <class Visit>
  void for_each(Visit visit) {
    rewind();
    ExampleList list;
    for (std::size_t i = 0; i < lists_; ++i) {
      read(list);
      for (ExampleList::Cursor cursor; list.has(cursor);) visit(list.next(cursor));
    }
  }

 private:
  void rewind();
  void read(ExampleList& list);

  TemporaryFile file_ = open_temporary_file();
  std::size_t lists_ = 0;
};

}  // namespace clickodds
