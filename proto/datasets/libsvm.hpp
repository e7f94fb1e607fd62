#pragma once

#include <string_view>

#include "proto/datasets/schema.hpp"

namespace clickodds {

/// Reads `label [qid:n] index:value ... [# comment]` into a cleared event. The features are those
/// of the Vowpal Wabbit line `label | index:value ...`, and are kept in `terms`.
Verdict decode_libsvm(std::string_view line, Schema& schema, std::vector<Term>& terms,
                      Event& event);

/// Whether the line has a label and features, and nothing that LIBSVM would not have.
bool looks_like_libsvm(std::string_view line);

}  // namespace clickodds
