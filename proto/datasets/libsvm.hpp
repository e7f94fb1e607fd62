#pragma once

#include <span>
#include <string>
#include <string_view>

#include "proto/datasets/schema.hpp"

namespace clickodds {

/// Reads `label[:weight] [qid:n] [field:]index:value ... [# comment]` into a cleared event. The
/// features are those of the Vowpal Wabbit line `label |field index:value ...`, and are kept in
/// `terms`. The fields are libffm's and the weight is XGBoost's.
///
/// A line may lack its label, so `1:2` is a label and a weight only in a `weighted` file.
Verdict decode_libsvm(std::string_view line, bool weighted, Schema& schema,
                      std::vector<Term>& terms, Event& event);

/// Whether the line has a label and features, and nothing that LIBSVM would not have.
bool looks_like_libsvm(std::string_view line);

/// Whether the line's first word could be `label:weight`.
bool may_be_weighted(std::string_view line);

/// Whether these lines must be `weighted`: each may be, and either both labels occur or some first
/// word would be a feature out of order.
bool must_be_weighted(std::span<const std::string> lines);

}  // namespace clickodds
