#include <doctest/doctest.h>

#include <cmath>

#include "core/features/encoder.hpp"
#include "core/health/field_skew.hpp"
#include "core/model/model.hpp"

namespace clickodds {
namespace {

/// Its events all have ad=7, and this share of them has site=news, which makes p 1.5 times as high.
class SiteAndAdModel final : public ServedModel {
 public:
  explicit SiteAndAdModel(float site_share) {
    model_.fields.set_shared_priors({});
    model_.set_bias(-9, 1);
    model_.set_weight(hash_of(single_key("site", "news")), std::log(1.5), 1);
    model_.set_weight(hash_of(single_key("ad", "7")), 0, 1);
    const std::array<std::uint32_t, 2> hashes{};
    const std::array ids = {field_id("ad"), field_id("site")};
    FieldTable& fields = model_.fields;
    fields.meet({.hashes = hashes, .singles = 2, .fields = ids}, {});
    for (int i = 0; i < 1000; ++i) fields.count_sample(1);
    FieldEntry& ad = fields.entry(fields.number_of(ids[0], false));
    ad.presence = ad.part_variance = 1;
    FieldEntry& site = fields.entry(fields.number_of(ids[1], false));
    site.presence = site_share;
    site.effect.value = Lanes{} + std::log(1.5F);
    publish({.features = std::make_shared<FeatureSettings>(model_.features()),
             .fields = std::make_shared<NameSet>(NameSet{"site", "ad"}),
             .weights = model_.weights(),
             .head = {.warm = true}});
  }

 private:
  Model model_{{.bits = 16}, {}};
};

std::vector<KeptQuery> queries_with_site(int with, int without) {
  std::vector<KeptQuery> queries(with + without, {{{"ad", "7"}}});
  for (int i = 0; i < with; ++i) queries[i].values.push_back({"site", "news"});
  return queries;
}

TEST_CASE("a field that one side lacks is found, with what that does to p") {
  const auto skew_of = [](float of_events, int with, int without) {
    return find_field_skew(SiteAndAdModel(of_events), queries_with_site(with, without));
  };
  const auto ratio = [](const FieldSkew& skew) {
    REQUIRE(skew.lacking.size() == 1);
    CHECK(skew.lacking[0].field == "site");
    return doctest::Approx(skew.p_ratio).epsilon(0.001);
  };
  CHECK(ratio(skew_of(0, 128, 0)) == 1.5);
  CHECK(ratio(skew_of(1, 0, 128)) == 1 / 1.5);
  CHECK(ratio(skew_of(1, 64, 64)) == 1.25 / 1.5);

  CHECK(skew_of(80.0F / 128, 50, 78).empty());
  CHECK(skew_of(1, 0, 5).empty());
  std::vector<KeptQuery> queries = queries_with_site(99, 0);
  for (KeptQuery& query : queries) query.values.push_back({"unlearned", "7"});
  CHECK(find_field_skew(SiteAndAdModel(1), queries).empty());
}

TEST_CASE("unknown values are found, but not in what a few batches' items share") {
  const SiteAndAdModel model(1);
  std::vector<KeptQuery> queries = queries_with_site(128, 0);
  for (int i = 0; KeptQuery& query : queries)
    query.values[0].value = fmt::format("ad-{}", i++ / 32);
  const FieldSkew skew = find_field_skew(model, queries);
  CHECK(skew.spoils_p());
  CHECK(skew.message().find("queries have \"ad-0\"") != std::string::npos);

  for (int i = 0; KeptQuery& query : queries) query.follows_sibling = i++ % 32 != 0;
  CHECK(find_field_skew(model, queries).empty());
}

TEST_CASE("a sample copies little of a fast stream, and holds its latest") {
  static int kept = 0;
  static double time = 5;
  QuerySample sample([] { return ++kept, time; });
  std::size_t to_skip = 0;
  for (int i = 0; i < 1'000'000; ++i) {
    const std::string value = std::to_string(i);
    sample.offer(std::array{Term{"number", value}}, to_skip);
  }
  CHECK(kept < 2200);
  const std::vector<KeptQuery> queries = sample.recent();
  REQUIRE(queries.size() == QuerySample::size);
  CHECK(std::stoi(queries.front().values[0].value) > 800'000);
  time += QuerySample::lifetime + 1;
  CHECK(sample.recent().empty());
}

}  // namespace
}  // namespace clickodds
