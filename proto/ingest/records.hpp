#pragma once

#include <string_view>

#include "core/base/rejection.hpp"

namespace clickodds {

/// Leaves only the event lines of a Kafka record. A Schema Registry's serializers put 0 and a
/// 4-byte id before them, or 1 and a 16-byte one. No event line starts with either byte.
inline Verdict unwrap_record(std::string_view& record) {
  if (record.empty() || (record[0] != 0 && record[0] != 1)) return {};
  const std::size_t prefix = record[0] == 0 ? 5 : 17;
  if (record.size() <= prefix || record[prefix] != '{') {
    return reject(Cause::encoding,
                  "the record has a Schema Registry prefix, but no JSON after it: Avro and "
                  "Protobuf are not read");
  }
  record.remove_prefix(prefix);
  return {};
}

}  // namespace clickodds
