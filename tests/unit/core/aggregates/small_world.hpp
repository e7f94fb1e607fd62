#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "core/aggregates/fit.hpp"
#include "core/aggregates/row_counter.hpp"
#include "core/base/logistic.hpp"
#include "core/base/random.hpp"

namespace clickodds {

/// Generated traffic with so few fields that every row can be listed. The fields f0, f1, ... depend
/// on each other, and the click odds have pair effects.
class SmallWorld {
 public:
  struct State {
    std::vector<std::size_t> x;
    double share = 1;
    double p = 0;
  };

  explicit SmallWorld(const std::vector<std::size_t>& sizes, double pair_effect = 0.4)
      : states_(1) {
    for (const std::size_t size : sizes) {
      std::vector<State> longer;
      for (const State& state : states_) {
        for (std::size_t value = 0; value < size; ++value) {
          longer.emplace_back(state).x.push_back(value);
        }
      }
      states_ = longer;
    }
    double total = 0;
    for (State& state : states_) {
      double z = -1.5;
      for (std::size_t i = 0; i < sizes.size(); ++i) {
        for (std::size_t j = i; j < sizes.size(); ++j) {
          Random cell = Random::seeded(((i * 16 + j) * 256 + state.x[i]) * 256 + state.x[j]);
          state.share *= std::exp(0.4 * cell.normal());
          z += (i == j ? 0.6 : pair_effect) * cell.normal();
        }
      }
      state.p = sigmoid(z);
      total += state.share;
    }
    for (State& state : states_) state.share /= total;
  }

  [[nodiscard]] const std::vector<State>& states() const { return states_; }

  /// The tables of `rows` drawn rows. A value's number in them is its name.
  [[nodiscard]] CountTables count(std::size_t rows, const CountingOptions& options = {}) const {
    RowCounter counter(options);
    Random random = Random::seeded(options.seed);
    const auto add = [&](const State& state) {
      std::vector<std::string> text;
      for (std::size_t i = 0; i < state.x.size(); ++i) {
        text.push_back("f" + std::to_string(i));
        text.push_back(std::to_string(state.x[i]));
      }
      std::vector<FieldValue> row;
      for (std::size_t i = 0; i < text.size(); i += 2) row.push_back({text[i], text[i + 1]});
      counter.add(row, random.uniform() < state.p, 1);
    };
    for (const State& state : states_) {
      const double times = std::max(1.0, std::round(state.share * static_cast<double>(rows)));
      for (int n = 0; n < times; ++n) add(state);
    }
    return std::move(counter).finish();
  }

  /// The expected 1 - log loss / entropy of `predict(x)` on new traffic.
  [[nodiscard]] double nllh(const auto& predict) const {
    double loss = 0;
    double rate = 0;
    for (const auto& [x, share, p] : states_) {
      const double q = predict(x);
      loss -= share * (p * std::log(q) + (1 - p) * std::log(1 - q));
      rate += share * p;
    }
    return 1 - loss / entropy(rate);
  }

  [[nodiscard]] double nllh(const TableFit& fit) const {
    return nllh([&](const std::vector<std::size_t>& x) { return predict(fit, x); });
  }

  [[nodiscard]] double best_nllh() const {
    return nllh([&](const auto& x) { return std::ranges::find(states_, x, &State::x)->p; });
  }

  static std::size_t slot(const TargetTable& table, const std::vector<std::size_t>& x) {
    return table.slot(x[table.fields.first], table.fields.is_single() ? 0 : x[table.fields.second]);
  }

  static double predict(const TableFit& fit, const std::vector<std::size_t>& x) {
    double z = fit.solution.bias;
    for (std::size_t t = 0; t < fit.problem.tables.size(); ++t) {
      z += fit.solution.tables[t].at(slot(fit.problem.tables[t], x)).theta;
    }
    return sigmoid(z);
  }

 private:
  std::vector<State> states_;
};

}  // namespace clickodds
