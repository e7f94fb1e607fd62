#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/features/encoder.hpp"
#include "core/features/examples.hpp"
#include "core/scoring/batch_query.hpp"
#include "core/scoring/served_model.hpp"
#include "core/scoring/uncertainty.hpp"

namespace clickodds {

/// What the model has never learned of a feature.
enum class Unknown : std::uint8_t { nothing, value, field };

/// What one feature adds to a logit: its weight times x.
struct Contribution {
  FeatureName name;
  float x = 1;
  double weight = 0;
  Unknown unknown = Unknown::nothing;
};

struct Answer {
  static constexpr std::size_t max_unknown_fields = 1000;

  Version::Head head;
  double bias = 0;                          ///< From `explain`.
  std::vector<double> logits;               ///< One for each item of the query.
  std::vector<double> logit_sds;            ///< As many, if the query has asked for them.
  std::vector<Contribution> contributions;  ///< From `explain`. With the bias, they are the logit.

  std::size_t bounded_amounts = 0;          ///< Those beyond the range that was learned.
  std::size_t unknown_features = 0;         ///< Those whose field training has never seen.
  std::vector<std::string> unknown_fields;  ///< Such fields, each in the first answer that has it.
};

/// The one way from a query to p, for a live model, a replica's copy and a file. Each answer comes
/// from one version of the model, settings and weights together. For one thread.
///
/// The sender chooses how long a query's text takes, so that is hashed before a version is held.
/// A learner may be waiting for that to be let go.
class Scorer {
 public:
  /// The most text in one batch, with the shared part counted whenever it is read again.
  static constexpr std::size_t max_batch_text_bytes = 256 << 20;
  /// The most bytes of names in an explanation.
  static constexpr std::size_t max_explained_bytes = 8 << 20;

  /// The model must outlive the scorer.
  explicit Scorer(const ServedModel& model) : model_(model) {}

  // Each sets the answer, unless it rejects the query.
  Verdict score(std::span<const Term> terms, bool with_sd = false);
  Verdict score(const BatchQuery& batch, bool with_sd = false);
  Verdict score(const BatchView& batch, bool with_sd = false);
  Verdict explain(std::span<const Term> terms, bool with_sd = false);

  /// It expires at the next query.
  [[nodiscard]] const Answer& answer() const { return answer_; }
  /// Those of the model that the last query met. There must have been one.
  [[nodiscard]] const FeatureSettings& settings() const { return *settings_; }

 private:
  Verdict run(bool with_sd, const auto& encode_query, const auto& weigh);
  Verdict encode(std::span<const Term> terms, const Layout& layout = {});
  Verdict encode_batch(const BatchView& batch);
  Verdict name_contributions();
  Verdict count_text(std::size_t bytes);
  void note_unknown_fields();
  void keep_shared_terms(std::span<const Term> shared, std::span<const Term> item);
  void weigh_batch();
  void share(const Features& features);
  void add_item(const Features& own);
  double sum(const Features& features, const FieldLookup& lookup);
  void explain_chosen_crosses();
  void explain_bias_and_absent();
  void explain_interactions();

  const ServedModel& model_;
  std::shared_ptr<const FeatureSettings> settings_;
  std::optional<Encoder> encoder_;
  std::shared_ptr<const NameSet> fields_;  ///< The model's, when the encoder was made.
  Answer answer_;
  std::uint64_t layouts_ = 0;  ///< Counts the runs of items that have had the same fields.

  // Of the query in hand:
  std::uint64_t number_ = 0;
  Weights weights_{};        ///< Good only while the version is held.
  double shared_logit_ = 0;  ///< Of the linear model, for the fields that items have in common.
  std::optional<Uncertainty> shared_uncertainty_;  ///< Empty unless it is asked for.
  Features shared_;
  FieldLookup shared_lookup_;
  FieldLookup lookup_;
  std::unique_ptr<SharedPass> shared_pass_ = std::make_unique<SharedPass>();
  std::unique_ptr<Pass> pass_ = std::make_unique<Pass>();
  Features features_;                 ///< What was last encoded.
  std::size_t unknown_features_ = 0;  ///< Among those.
  std::size_t work_ = 0;
  std::size_t text_bytes_ = 0;
  std::vector<std::string_view> overriding_;
  std::vector<Term> terms_;
  std::vector<Term> first_of_run_;  ///< The first of the latest items that have the same fields.
  ExampleList parts_;               ///< Items, each after the shared part that it adds to, if any.
  std::vector<bool> is_shared_;     ///< For each of those.
};

}  // namespace clickodds
