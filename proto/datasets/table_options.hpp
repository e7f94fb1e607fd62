#pragma once

#include <string>

#include "core/features/settings.hpp"
#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// What the user has said about count tables and reports. Whatever is left empty is detected.
struct TableOptions {
  std::string count_column;
  std::string clicks_column;
  NameSet ignored;
  NameSet fields;  ///< Columns that are never taken for metrics.
  NameSet exact;   ///< Fields whose text is never respelled.
  DecimalMark decimal = DecimalMark::detect;
  bool noisy = false;  ///< The counts need not be whole.
};

}  // namespace clickodds
