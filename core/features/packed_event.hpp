#pragma once

#include <string>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "core/features/examples.hpp"

namespace clickodds {

/// Puts an event that is not hashed into the form of an example, with its terms as the note, so
/// that it can wait wherever examples do. What it gives expires at the next call of the same kind.
class EventPacker {
 public:
  /// Rejects an event whose terms do not fit a note. Of its id, only a hash is kept.
  Verdict pack(const Event& event, ExampleView& packed);
  /// The event's text lies in `packed`.
  Event unpack(const ExampleView& packed);

 private:
  Stamp stamp_;
  std::string note_;
  std::vector<Term> terms_;
  std::vector<Label> labels_;
};

}  // namespace clickodds
