#include "core/aggregates/fitted_model.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <string>
#include <vector>

#include "core/base/text.hpp"
#include "core/features/encoder.hpp"
#include "core/features/namer.hpp"
#include "core/features/values.hpp"

namespace clickodds {
namespace {

/// 256 MB of slots. Beyond that the collisions are nearly all between cells of a few rows.
constexpr std::uint32_t max_default_bits = 23;

/// Noise lists every pair, but one this unlikely to occur is not worth a slot.
constexpr float min_rows_for_a_weight = 0.05F;

struct FittedWeight {
  FeatureKey key = 0;
  float weight = 0;
  float precision = 0;
  float rows = 0;
  std::uint32_t table = 0;
  ValueIndex a = 0;
  ValueIndex b = 0;
};

bool is_bucket_name(std::string_view value) {
  const std::size_t comma = value.find(',');
  if (comma == std::string_view::npos || comma == 0) return false;
  const auto low = parse_number(value.substr(1, comma - 1));
  const auto high = parse_number(value.substr(comma + 1, value.size() - comma - 2));
  return low && high && bucket_name((*low + *high) / 2) == value;
}

/// Bucketing leaves words as they are, so it can harm only a field that has plain numbers.
bool is_bucketed(const TableField& field) {
  const auto is_plain_number = [](const std::string& v) { return v != "0" && parse_number(v); };
  return std::ranges::any_of(field.values, is_bucket_name) &&
         std::ranges::none_of(field.values, is_plain_number);
}

FeatureSettings fitted_settings(std::span<const TableField> fields, const FitProblem& problem) {
  FeatureSettings settings;
  for (const TableField& field : fields) {
    if (is_bucketed(field)) settings.bucket.insert(field.name);
    Vocabulary& vocabulary = settings.vocabularies[field.name];
    vocabulary = {{field.values.begin(), field.values.end()}, std::string(rare_table_value)};
    vocabulary.values.erase("");
  }
  // Listed one by one, since `cross_all` would also cross fields that the tables never had.
  for (const TargetTable& table : problem.tables) {
    if (table.fields.is_single()) continue;
    settings.crosses.insert(
        std::minmax(fields[table.fields.first].name, fields[table.fields.second].name));
  }
  return settings;
}

/// An absent field adds nothing to a model's score. So the θ of its empty value moves into the
/// bias, and comes off every other value, which changes no prediction.
void add_single_weights(NameList& names, std::vector<FittedWeight>& weights, double& bias,
                        const TableField& field, std::span<const TargetCell> targets,
                        std::span<const CellEstimate> estimates, float penalty) {
  const std::optional<std::uint32_t> absent = field.find("");
  const float shift = absent ? estimates[*absent].theta : 0;
  bias += static_cast<double>(shift);
  const auto add = [&](std::string_view value, const CellEstimate& estimate, float rows) {
    const FeatureKey key = single_key(field.name, value);
    weights.push_back({key, estimate.theta - shift, estimate.precision, rows});
    names.add({key, field.name, value, false});
  };
  for (std::uint32_t a = 0; a < targets.size(); ++a) {
    if (a != absent) add(field.values[a], estimates[a], targets[a].likely_count);
  }
  if (!field.find(rare_table_value)) add(rare_table_value, {.precision = penalty}, 1);
}

std::vector<FittedWeight> cross_weights(std::span<const TableField> fields, const TableFit& fit) {
  std::vector<FittedWeight> weights;
  for (auto t = static_cast<std::uint32_t>(fields.size()); t < fit.problem.tables.size(); ++t) {
    const TargetTable& table = fit.problem.tables[t];
    const TableField& first = fields[table.fields.first];
    const TableField& second = fields[table.fields.second];
    for (std::size_t k = 0; k < table.cells.size(); ++k) {
      const TargetCell& cell = table.cells[k];
      if (!cell.scores || cell.likely_count < min_rows_for_a_weight) continue;
      const FeatureKey key = cross_key(single_key(first.name, first.values[cell.a]),
                                       single_key(second.name, second.values[cell.b]));
      const CellEstimate& estimate = fit.solution.tables[t][k];
      weights.push_back(
          {key, estimate.theta, estimate.precision, cell.likely_count, t, cell.a, cell.b});
    }
  }
  return weights;
}

/// Names are bounded as in online learning, and go to the crosses that do most for the loss.
void name_crosses(NameList& names, std::vector<FittedWeight>& crosses,
                  std::span<const TableField> fields, const FitProblem& problem) {
  std::ranges::stable_sort(crosses, std::greater{},
                           [](const FittedWeight& w) { return w.rows * w.weight * w.weight; });
  for (std::size_t i = 0; i < std::min(crosses.size(), Namer::max_crosses); ++i) {
    const FittedWeight& cross = crosses[i];
    const auto [first, second] = problem.tables[cross.table].fields;
    Field a{.name = fields[first].name};
    Field b{.name = fields[second].name};
    const FeatureName name = cross_name({&a, fields[first].values[cross.a], 1, 0},
                                        {&b, fields[second].values[cross.b], 1, 0});
    names.add({cross.key, name.field, name.value, true});
  }
}

/// Cells that hash to one slot get their mean, weighted by rows, which disturbs the scores least.
void store_weights(Model& model, std::vector<FittedWeight> weights) {
  std::ranges::stable_sort(weights, {}, &FittedWeight::key);
  const auto slot = [&](const FittedWeight& w) { return model.index_of(hash_of(w.key)); };
  for (auto next = weights.begin(); next != weights.end();) {
    const FittedWeight& first = *next;
    double rows = 0;
    double sum = 0;
    float precision = 0;
    for (; next != weights.end() && slot(*next) == slot(first); ++next) {
      rows += static_cast<double>(next->rows);
      sum += static_cast<double>(next->rows * next->weight);
      precision = std::max(precision, next->precision);
    }
    model.set_weight(hash_of(first.key), sum / rows, 1 / static_cast<double>(precision));
  }
}

}  // namespace

FittedModel make_fitted_model(std::span<const TableField> fields, const TableFit& fit,
                              std::optional<std::uint32_t> bits, const FeatureSettings& given) {
  const FitProblem& problem = fit.problem;
  std::vector<FittedWeight> weights = cross_weights(fields, fit);
  FeatureSettings settings = fitted_settings(fields, problem);
  settings.ignore = given.ignore;
  settings.flatten = given.flatten;
  settings.spelling = given.spelling;
  const auto roomy = static_cast<std::uint32_t>(std::bit_width(16 * weights.size()));
  settings.bits = bits.value_or(std::clamp(roomy, settings.bits, max_default_bits));

  FittedModel fitted{Model(std::move(settings), {}), {}};
  fitted.model.fields.set_shared_priors(first_prior(fields.size()));
  NameList cross_names;
  name_crosses(cross_names, weights, fields, problem);
  double bias = fit.solution.bias;
  for (std::size_t f = 0; f < fields.size(); ++f) {
    add_single_weights(fitted.names, weights, bias, fields[f], problem.tables[f].cells,
                       fit.solution.tables[f], static_cast<float>(fit.options.penalties.single));
  }
  fitted.names.append(cross_names);
  store_weights(fitted.model, std::move(weights));
  fitted.model.set_bias(bias, 1 / (problem.total.positives * (1 - problem.rate())));
  return fitted;
}

}  // namespace clickodds
