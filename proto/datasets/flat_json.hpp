#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/text_store.hpp"
#include "proto/datasets/schema.hpp"
#include "proto/events/padded.hpp"

namespace clickodds {

class JsonWalk;

/// Reads JSON that is not written as the daemon takes it. Views expire at the next call.
class FlatJsonDecoder {
 public:
  explicit FlatJsonDecoder(bool flatten = false);
  ~FlatJsonDecoder();

  /// The keys of an object, or nothing if the text is not one.
  std::optional<std::vector<std::string>> keys_of(Padded json);

  /// Calls `visit(key, text)` for each member of an object that has only single values.
  using VisitScalar = std::function<Verdict(std::string_view, std::string_view)>;
  Verdict for_each_scalar(Padded json, const VisitScalar& visit);

  /// Reads an object whose keys are like a sheet's columns, into a cleared event. If it has
  /// `features`, those are its only ones, as in an event line.
  Verdict decode(Padded json, Schema& schema, Event& event);

  /// The keys that the last object had beside `features`, and that would be fields without it.
  [[nodiscard]] std::span<const std::string_view> ignored_keys() const { return ignored_keys_; }

  /// Adds the terms of a cell that holds a JSON array or object, and keeps their text in `store`.
  /// They are of `field`, unless the cell `holds_fields` of its own. A rejected cell adds none.
  Verdict read_cell(std::string_view field, bool holds_fields, std::string_view cell,
                    TextStore& store, std::vector<Term>& terms);

 private:
  std::unique_ptr<JsonWalk> walk_;
  std::map<std::string, Column, std::less<>> columns_;  ///< By key.
  std::size_t column_bytes_ = 0;
  std::vector<Term> flat_;
  std::vector<Term> nested_;
  std::vector<std::string_view> ignored_keys_;
  std::string wrapped_;
};

}  // namespace clickodds
