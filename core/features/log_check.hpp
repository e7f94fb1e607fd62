#pragma once

#include <array>
#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/features/event.hpp"
#include "core/features/settings.hpp"

namespace clickodds {

/// Finds what only a whole log shows: that its order is not time, that its rows are counts, and
/// which of its fields are no features. It takes the fields from a sample of the rows.
class LogCheck {
 public:
  /// `declared` are the fields that the model or a flag names, which are what they are said to be.
  /// `ignored` are not looked at.
  LogCheck(NameSet declared, NameSet ignored)
      : declared_(std::move(declared)), ignored_(std::move(ignored)) {}

  /// Whether the next non-click must come with its terms.
  [[nodiscard]] bool wants_next_negative() const { return is_sampled(by_label_[0].rows); }
  /// Call for each accepted event.
  void observe(const Event& event);

  /// By that of any outcome.
  [[nodiscard]] bool sorted_by_label() const;
  /// Whether each weight says how many times its row came, as from a GROUP BY.
  [[nodiscard]] bool weights_are_counts() const;
  [[nodiscard]] double total_weight(bool label) const { return by_label_[label ? 1 : 0].weight; }

  /// A field other than a time whose values each come in one run.
  [[nodiscard]] std::optional<std::string> sorting_field() const;
  /// The fields of row numbers and of times that differ in every row. No query has their values.
  [[nodiscard]] NameSet serial_fields() const;
  /// Throws UsageError if a field holds the counts of a GROUP BY. Otherwise it returns a warning
  /// for each field that may, and for each that gives the label away.
  [[nodiscard]] std::vector<std::string> judge_fields() const;

 private:
  /// The first rows of each label are all looked at, and then one in `later_stride`.
  static constexpr std::uint64_t first_rows = 2048;
  static constexpr std::uint64_t later_stride = 251;

  /// How one outcome's labels follow each other.
  struct Runs {
    std::array<std::uint64_t, 2> rows{};
    std::uint64_t of_clicks = 0;
    std::uint64_t longer = 0;  ///< Those of more than one click.
    std::uint64_t length = 0;  ///< Of the last.

    void add(bool label);
    [[nodiscard]] bool look_sorted() const;
  };

  struct LabelTally {
    std::uint64_t rows = 0;
    std::uint64_t sampled = 0;
    double weight = 0;
    double last_weight = 0;
    std::set<double> weights;  ///< The first few different ones.
  };

  /// The hashes of different values, as many as there is room for.
  using Values = boost::unordered_flat_set<std::uint64_t>;

  struct FieldTally {
    std::uint64_t value = 0;  ///< In the row in hand. 0 is absent.
    std::uint64_t previous = 0;
    std::array<Values, 2> by_label;
    bool overlaps = false;  ///< Some value has come with both labels.
    std::uint64_t unlike_clicks =
        0;                ///< Those whose value no non-click had had, though some had come.
    bool recurs = false;  ///< Some value has come again after another.
    std::uint64_t runs = 0;
    std::uint64_t repeats = 0;  ///< First rows whose value had come before.
    bool all_times = true;
    bool all_whole = true;
    double least = 1;
    double last_number = 0;
    bool rises = true;
    bool falls = true;

    /// What it would be if it held counts: for each group of the other fields, each label's count.
    std::unordered_map<std::uint64_t, std::array<double, 2>> groups;
    bool group_repeats = false;
  };

  static bool is_sampled(std::uint64_t row) { return row < first_rows || row % later_stride == 0; }
  void sample(const Event& event, bool label);
  FieldTally* tally_of(std::string_view field);
  void take_value(FieldTally& field, bool label, bool first);
  [[nodiscard]] bool holds_counts(const std::string& name, const FieldTally& field) const;
  [[nodiscard]] std::uint64_t sampled() const {
    return by_label_[0].sampled + by_label_[1].sampled;
  }

  NameSet declared_;
  NameSet ignored_;
  std::array<LabelTally, 2> by_label_;
  Runs runs_;
  std::map<std::string, Runs, std::less<>> runs_by_outcome_;
  bool weighted_ = false;
  bool whole_weights_ = true;
  std::uint64_t first_sampled_ = 0;  ///< Rows that were among the first of their label.
  Values first_row_hashes_;
  std::map<std::string, FieldTally, std::less<>> fields_;
};

}  // namespace clickodds
