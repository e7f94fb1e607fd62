#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/features/names.hpp"
#include "core/features/settings.hpp"
#include "core/learning/role.hpp"

namespace clickodds {

/// Fills the start of a buffer with a stream's next bytes and returns how many; 0 at the end.
using ReadBytes = std::function<std::size_t(std::span<char>)>;

enum class LogFormat : std::uint8_t { detect, jsonl, vw, libsvm, csv, tsv, criteo };
enum class DecimalMark : std::uint8_t { detect, point, comma };

/// What the user has said about a log. Whatever is left empty is detected.
struct LogOptions {
  LogFormat format = LogFormat::detect;
  std::string encoding;
  std::string label;
  std::vector<std::string> positive;
  std::vector<std::string> negative;
  std::string weight;
  std::vector<std::string> columns;  ///< Of a sheet that has no header.
  bool no_header = false;            ///< Its columns are named 1, 2, 3, ...
  char delimiter = 0;
  std::map<std::string, char> split;  ///< What is between the values in a cell, by column.
  DecimalMark decimal = DecimalMark::detect;
  bool labels_unused = false;  ///< A label is neither needed nor checked, as when predicting.
};

/// What a model, or the flags for one, lead us to expect in a log. A column takes the spelling of
/// the field that it matches in any letter case, and is a feature even if it is called `weight`.
struct ExpectedFields {
  NameSet used;
  NameSet ignored;
  NameSet bucket;
  NameSet numeric;
  bool flatten = false;
  /// A column that is named as one of these outcomes holds labels, and is no feature.
  Outcomes outcomes;
  /// Then a file with `id` and `ts` may be of impressions whose clicks are in another.
  bool joins_files = false;
  /// Then a file may list late outcomes, whose impressions come from elsewhere.
  bool may_join = false;

  /// Adds the fields of another model. One is ignored only if both ignore it.
  void widen(const ExpectedFields& other);

  static ExpectedFields of(const FeatureSettings& settings, const NameList& names = {});
};

}  // namespace clickodds
