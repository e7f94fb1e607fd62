#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/rejection.hpp"
#include "core/features/event.hpp"
#include "proto/datasets/log_options.hpp"
#include "proto/datasets/remarks.hpp"

namespace clickodds {

/// A column of a sheet, or a key of flat JSON objects.
struct Column {
  enum class Role : std::uint8_t {
    // Features:
    category,
    bucket,
    numeric,
    outcome,  ///< The label for one of several outcomes.
    // A row has one of each at most:
    label,
    weight,
    upstream_r,
    id,
    ts,
    served_p,
    // Not read:
    ignored,
    unnamed,
  };

  std::string name;
  Role role = Role::category;

  [[nodiscard]] bool is_feature() const { return role <= Role::numeric; }
  [[nodiscard]] bool is_unread() const { return role >= Role::ignored; }
  [[nodiscard]] bool is_unique() const { return role >= Role::label && !is_unread(); }

  /// Stands for an ignored cell, to show that the flag which names its field has matched one.
  [[nodiscard]] Term absent_term() const { return Term::category(name, {}); }
};

/// What a label is looked for under, in this order, unless the user names it.
inline constexpr std::array<std::string_view, 3> usual_labels = {"label", "click", "clicked"};

inline constexpr std::array<std::string_view, 2> click_spellings = {"click", "conversion"};

/// Says what the columns of a command's logs mean. One serves all of its files, so that they agree
/// on how a field is spelled and on which label is the negative one.
class Schema {
 public:
  Schema(LogOptions options, ExpectedFields expected);

  [[nodiscard]] const LogOptions& options() const { return options_; }
  [[nodiscard]] const ExpectedFields& expected() const { return expected_; }
  [[nodiscard]] ExpectedFields& expected() { return expected_; }  ///< Until a file is opened.

  /// How many of the names are those of the label or of expected fields.
  [[nodiscard]] std::size_t count_familiar(std::span<const std::string_view> names) const;

  /// Begins a file that has these columns, and says what may surprise the user about them.
  /// `complete` is false when later rows may have others. Throws UsageError if one that the flags
  /// name is missing.
  void open(std::span<const std::string_view> names, bool complete, const Remark& remark);

  Column describe(std::string_view name);

  /// The name of this file's label.
  [[nodiscard]] const std::string& label() const { return label_; }

  /// Reads a cell that is neither a feature nor the label.
  Verdict read(const Column& column, std::string_view text, Event& event);
  /// Completes an event that has all else, and gives it the terms, which it may change. A row with
  /// nothing but an impression's id under `click` is the click for it.
  Verdict finish(std::string_view label, std::vector<Term>& terms, Event& event);
  Verdict read_label_word(std::string_view text, Event& event);

 private:
  [[nodiscard]] const std::string* find_field(std::string_view name) const;
  [[nodiscard]] bool has_column(std::span<const std::string_view> names,
                                std::string_view wanted) const;
  void find_label(std::span<const std::string_view> names);
  void find_late_outcomes(std::span<const std::string_view> names, bool complete);
  void require_columns(std::span<const std::string_view> names) const;
  [[nodiscard]] bool has_several_outcomes() const { return expected_.outcomes.known.size() > 1; }
  void add_label(const std::string& outcome, std::string_view text, Event& event);
  bool take_late_outcome(Event& event) const;
  [[nodiscard]] std::string_view late_outcome_under(std::string_view column) const;
  void split_lists(std::vector<Term>& terms);
  Verdict read_named_label(std::string_view text, Event& event);

  LogOptions options_;
  ExpectedFields expected_;
  NameSet earlier_;    ///< The features of earlier files.
  NameSet described_;  ///< Those of this file.
  std::string label_;  ///< In this file.
  std::vector<Term> unsplit_;
  std::vector<Label> labels_;    ///< Of the row in hand.
  std::string last_label_text_;  ///< It may be the id of an impression.
  bool has_envelope_ = false;    ///< Kafka Connect's, whose `schema` only describes its `payload`.
  bool is_of_former_stream_ = false;  ///< So its label is `Outcomes::former_label`.
  bool has_ids_ = false;
  bool has_impressions_ = false;
  bool lists_outcomes_ = false;  ///< Each row is a late outcome, for an impression of another file.
};

}  // namespace clickodds
