#pragma once

#include <cstdio>
#include <memory>

#include "core/features/examples.hpp"

namespace clickodds {

/// Labelled examples in a nameless file under TMPDIR, to be read any number of times.
class ExampleFile {
 public:
  ExampleFile();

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
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  void rewind();
  void read(ExampleList& list);

  std::unique_ptr<std::FILE, Close> file_;
  std::size_t lists_ = 0;
};

}  // namespace clickodds
