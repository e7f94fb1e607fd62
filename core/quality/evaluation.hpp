#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/features/event.hpp"
#include "core/features/settings.hpp"
#include "core/features/speller.hpp"
#include "core/quality/comparison.hpp"
#include "core/quality/quality.hpp"

namespace clickodds {

/// An event and what a model made of it.
struct Scored {
  double p;
  bool label;
  double weight = 1;  ///< Its own.
  double share = 1;   ///< How many events it stands for because of sampling.
  std::optional<double> baseline_p;
};

/// A Tally that also knows how far chance could have moved it.
class Sample {
 public:
  void add(const Scored& event);
  Sample& operator+=(const Sample& other);

  [[nodiscard]] const Tally& tally() const { return tally_; }
  /// Of the events that had a baseline.
  [[nodiscard]] const Comparison& comparison() const { return comparison_; }
  [[nodiscard]] double mean_p() const { return tally_.expected / tally_.events; }
  [[nodiscard]] double click_rate() const { return tally_.clicks / tally_.events; }

  // 95% intervals. Calibration's has no upper end until there is a click.
  [[nodiscard]] Interval click_rate_interval() const;
  [[nodiscard]] Interval calibration_interval() const;

 private:
  [[nodiscard]] Interval clicks_interval() const;

  Tally tally_;
  Comparison comparison_;
  double click_rows_ = 0;
  double own_weights_ = 0;  ///< The sum of w times the event's own weight, w being weight * share.
  double wwy_ = 0;          ///< The sums of w^2 y, w^2 p y and w^2 p^2.
  double wwpy_ = 0;
  double wwpp_ = 0;
};

struct NamedSample {
  std::string value;
  Sample sample;
};

struct Breakdown {
  std::string field;
  std::vector<NamedSample> slices;  ///< The largest first, and `(other)` last.
};

struct EvaluationReport {
  std::uint64_t rows = 0;
  QualitySummary summary;
  Sample total;
  std::vector<Sample> reliability;  ///< By rising p, each expecting about as many clicks.
  std::vector<Breakdown> breakdowns;
  bool compared = false;  ///< With a baseline.
};

/// Judges a fixed model's predictions, overall and by the values of some fields, in bounded memory.
class Evaluation {
 public:
  /// A field's later values are all counted as `(other)`.
  static constexpr std::size_t max_values = 50'000;
  static constexpr std::string_view absent = "(absent)";

  /// A field that the settings take as a number is broken down by its buckets.
  Evaluation(const std::vector<std::string>& fields, const FeatureSettings& settings);

  /// `z` is the model's logit for the event, which must have a label.
  void add(const Event& event, double z, std::optional<double> baseline_z = {});

  [[nodiscard]] EvaluationReport report(std::size_t slices_per_field) const;

 private:
  struct FieldSamples {
    std::string field;
    bool bucketed;
    bool exact;
    std::map<std::string, Sample, std::less<>> values;
    Sample other;

    Sample& sample_for(std::string_view value);
  };

  [[nodiscard]] std::vector<Sample> reliability() const;

  std::uint64_t rows_ = 0;
  bool compared_ = false;
  Quality quality_;
  Sample total_;
  std::vector<Sample> bins_ = std::vector<Sample>(Quality::bin_count);
  std::vector<FieldSamples> fields_;
  Speller speller_;
  std::vector<std::string_view> items_;
};

}  // namespace clickodds
