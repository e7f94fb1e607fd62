#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/datasets/log_options.hpp"

namespace clickodds {

/// A column of a table, or a key of flat JSON objects.
struct Column {
  enum class Role : std::uint8_t {
    // Features:
    category,
    bucket,
    numeric,
    // The rest:
    label,
    weight,
    upstream_r,
    id,
    ts,
    dropped,
  };

  std::string name;
  Role role = Role::category;

  [[nodiscard]] bool is_feature() const { return role <= Role::numeric; }
};

/// Says what the columns of a command's logs mean. One serves all of its files, so that they agree
/// on how a field is spelled and on which label is the negative one.
class Schema {
 public:
  Schema(LogOptions options, ExpectedFields expected);

  [[nodiscard]] const LogOptions& options() const { return options_; }
  [[nodiscard]] const ExpectedFields& expected() const { return expected_; }

  /// How many of the names are those of the label or of expected fields.
  [[nodiscard]] std::size_t count_familiar(std::span<const std::string_view> names) const;

  /// Begins a file that has these columns, and says what may surprise the user about them.
  /// `complete` is false when later rows may have others. Throws UsageError if one that the flags
  /// name is missing.
  void open(std::span<const std::string_view> names, bool complete, const Remark& remark);

  Column describe(std::string_view name);

  /// Reads a cell that is not a feature.
  Verdict read(const Column& column, std::string_view text, Event& event);
  Verdict read_label_word(std::string_view text, Event& event);

 private:
  [[nodiscard]] const std::string* find_field(std::string_view name) const;
  Verdict read_named_label(std::string_view text, Event& event);

  LogOptions options_;
  ExpectedFields expected_;
  NameSet earlier_;    ///< The features of earlier files.
  NameSet described_;  ///< Those of this file.
  std::string label_;  ///< In this file.
};

}  // namespace clickodds
