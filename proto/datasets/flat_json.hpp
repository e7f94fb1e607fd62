#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proto/datasets/schema.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

class JsonWalk;

/// Reads JSON that is not written as the daemon takes it. Views expire at the next call.
class FlatJsonDecoder {
 public:
  FlatJsonDecoder();
  ~FlatJsonDecoder();

  /// The keys of an object, or nothing if the text is not one.
  std::optional<std::vector<std::string>> keys_of(Padded json);

  /// Reads an object whose keys are like a table's columns, into a cleared event. If it has
  /// `features`, those are its only ones, as in an event line.
  Verdict decode(Padded json, Schema& schema, Event& event);

  /// Adds the terms of a table's cell that holds a JSON array or object. False if it does not.
  /// Their text is appended to `store`, which must have room for as much as the cell.
  bool read_cell(std::string_view field, std::string_view cell, std::string& store,
                 std::vector<Term>& terms);

 private:
  std::unique_ptr<JsonWalk> walk_;
  std::map<std::string, Column, std::less<>> columns_;  ///< By key.
  std::size_t column_bytes_ = 0;
  std::vector<Term> flat_;
  std::vector<Term> nested_;
  std::string wrapped_;
};

}  // namespace clickodds
