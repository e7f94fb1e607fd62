#include "proto/formats/v2.hpp"

#include <algorithm>
#include <cmath>

#include "proto/formats/model_layout.hpp"

namespace clickodds::v2 {
namespace {

struct Forecast {
  std::array<float, 6> terms;
  float z;
  std::uint32_t restarts;
  float r;
};

void transfer(Reader& in, Forecast& f) {
  in(f.terms, f.z, f.restarts, f.r);
}

struct Combiner {
  static constexpr std::size_t size = 7;

  std::array<double, 6> share{};
  double a = 0;
  double m = 0;
  std::array<double, size * size> covariance{};

  /// A negative share of the last lane was served only as far as it lay beyond its noise, with the
  /// other shares where they were most likely then.
  [[nodiscard]] four_lanes::Mix served(const four_lanes::Four& lane_bias) const {
    constexpr std::size_t last = 3;
    four_lanes::Mix mix{share, a, lane_bias, m};
    if (share[last] < 0) {
      const double* const with_last = &covariance[last * size];
      const double step =
          std::min(-share[last], 1.5 * std::sqrt(with_last[last])) / with_last[last];
      for (std::size_t i = 0; i < share.size(); ++i) mix.share[i] += with_last[i] * step;
      mix.intercept += with_last[size - 1] * step;
    }
    mix.intercept += m * (1 - mix.of_lanes({1, 1, 1, 1}));
    return mix;
  }
};

struct ModelSection {
  Model& model;
  four_lanes::Table& table;
};

void transfer(Reader& in, const ModelSection& section) {
  ModelHead& h = section.model.head;
  four_lanes::Table& table = section.table;
  four_lanes::Slot bias{};
  Combiner c;
  in(h.version, h.updates, h.clicks, h.restarts, h.pretrained, h.bounded, h.outliers,
     h.last_outlier, bias, Counted{c.share}, c.a, c.m, h.combiner.clicks, h.combiner.negatives,
     Counted{c.covariance});
  table.mix = c.served(bias.w);
  table.bias_state = bias.state;
  const std::size_t size = section.model.slots().size();
  read_sparse<four_lanes::Slot>(
      in, size, [&](std::uint32_t index, const four_lanes::Slot& s) { table.slots[index] = s; });
  read_sparse<Range>(in, size, [&](std::uint32_t index, Range r) { table.ranges[index] = r; });
  in(section.model.amounts);
}

}  // namespace

// Only a model with interactions had the fields, and only those of the single features.
ExampleList read_examples(Reader& in) {
  ExampleList list;
  std::vector<FieldId> singles;
  std::vector<Forecast> forecasts;
  in(list.examples, list.features.hashes, list.features.values, singles, list.stamps, forecasts,
     list.notes);
  std::vector<FieldId>& fields = list.features.fields;
  std::span<const FieldId> rest = singles;
  for (const Example& example : list.examples) {
    if (!example.has(Example::fields)) continue;
    in.require(example.singles <= std::min<std::size_t>(rest.size(), example.size) &&
                   fields.size() + example.size <= list.features.hashes.size(),
               "events that do not fit their features");
    fields.insert(fields.end(), rest.begin(), rest.begin() + example.singles);
    fields.insert(fields.end(), example.size - example.singles, no_field);
    rest = rest.subspan(example.singles);
  }
  for (const Forecast& old : forecasts) {
    list.forecasts.push_back({.z = old.z, .era = clickodds::Forecast::no_judge, .r = old.r});
  }
  return list;
}

// The sections `detector`, `past` and `recent events` are optional, and are left unread.
void read_model_section(SectionReader& section, Model& model, four_lanes::Table& table) {
  section("model", Need::required, ModelSection{model, table});
  section("owners", Need::required, table.has_owners);
  section("interactions", Need::required, InteractionsOf<Model>{model});
}

WeightUpdate read_update(Reader& in, four_lanes::Update& old) {
  using enum Need;
  WeightUpdate u;
  four_lanes::Mix& mix = old.mix;
  read_sections(in, [&](SectionReader& section) {
    section("settings", required, u.features);
    section("fields", optional, u.fields);
    section("head", required, u.time, u.version, u.r, u.warm, Counted{mix.share}, mix.intercept,
            mix.lane_bias, mix.centre, u.restarts, u.bounded);
    section("weights", required, old.indexes, old.weights, old.ranges);
    section("owners", required, old.has_owners);
    section("interactions", required, u.interactions);
    section("variances", optional, old.variances);
  });
  return u;
}

}  // namespace clickodds::v2
