#include <doctest/doctest.h>

#include <cmath>

#include "core/base/random.hpp"
#include "core/health/click_pace.hpp"
#include "core/health/misfit.hpp"
#include "core/health/track_record.hpp"

namespace clickodds {
namespace {

/// Serves `factor` times the true p, which is 1% or 3%, and notes whether any look found a fault.
struct JudgedStream {
  TrackRecord record;
  ClickPace pace;
  Random random = Random::seeded(1);
  bool ever_faulted = false;

  void add(double p, bool label, double share = 1) {
    record.add(p, label, share, share);
    pace.add(label, share);
    if (random.uniform() > 0.01) return;
    ever_faulted |=
        record.miscalibrated() || record.worse_than_constant(pace.flush()) || pace.stalled;
  }

  void run(int events, double factor = 1, double r = 1) {
    for (int i = 0; i < events; ++i) {
      const double truth = i % 2 == 0 ? 0.01 : 0.03;
      const bool label = random.uniform() < truth;
      if (label || random.uniform() * r < 1) add(factor * truth, label, label ? 1 : r);
    }
  }

  void run_of(int events, bool label, double p = 0.02) {
    for (int i = 0; i < events; ++i) add(p, label);
  }
};

}  // namespace

TEST_CASE("a true p is never faulted, however hard its non-clicks are sampled") {
  for (const double r : {1, 30, 3000}) {
    CAPTURE(r);
    JudgedStream stream;
    stream.run(2'000'000, 1, r);
    CHECK_FALSE(stream.ever_faulted);
  }
}

TEST_CASE("a p that is a fifth off is found, and cleared after it is mended") {
  for (const double factor : {0.8, 1.2}) {
    JudgedStream stream;
    stream.run(200'000, factor);
    CHECK(stream.record.miscalibrated());
    CHECK_FALSE(stream.record.worse_than_constant(stream.pace.flush()));
    stream.run(120'000);
    CHECK_FALSE(stream.record.miscalibrated());
  }
}

TEST_CASE("a p that is far too high is found from few clicks") {
  JudgedStream stream;
  stream.run(10'000, 9);
  CHECK(stream.record.total().tally.clicks < 260);
  CHECK(stream.record.miscalibrated());
}

TEST_CASE("a p that is right in total but ranks backwards is worse than a constant") {
  JudgedStream stream;
  for (int i = 0; i < 200'000; ++i) {
    stream.add(i % 2 == 0 ? 0.036 : 0.004, stream.random.uniform() < (i % 2 == 0 ? 0.004 : 0.036));
  }
  CHECK(stream.record.worse_than_constant(stream.pace.flush()));
  CHECK_FALSE(stream.record.miscalibrated());
}

TEST_CASE("clicks that come in flushes are no fault, until the flushes stop") {
  JudgedStream stream;
  for (int period = 0; period < 30; ++period) {
    stream.run_of(700 * 49, false);
    stream.run_of(700, true);
  }
  CHECK_FALSE(stream.ever_faulted);
  stream.run_of(4 * 700 * 49, false);
  CHECK(stream.pace.stalled);
}

TEST_CASE("a stall shows though p has followed it, and an old one does not hide the next") {
  JudgedStream stream;
  stream.run(5000);
  for (int outage = 0; outage < 2; ++outage) {
    stream.run_of(25'000, false, 1e-6);
    CHECK(stream.pace.stalled);
    CHECK(stream.pace.due() == doctest::Approx(500).epsilon(0.3));
    stream.run_of(500'000, false, 1e-6);
    stream.run(2000);
    CHECK_FALSE(stream.pace.stalled);
  }
}

TEST_CASE("a very low rate that lasts becomes the usual one") {
  JudgedStream stream;
  stream.run(50'000);
  for (int click = 1; click <= 1100; ++click) {
    stream.pace.add(true, 1);
    for (int i = 0; i < 100; ++i) stream.pace.add(false, 100);
    if (click == 500) CHECK(stream.pace.stalled);
  }
  CHECK_FALSE(stream.pace.stalled);
}

TEST_CASE("the worst slice is the one that misplaces most clicks, and not one that is like all") {
  const auto worst_of = [](double small, double large, double others) {
    std::array fields{FieldSlices{.field = "site"}};
    const auto add = [&](std::string_view value, int events, double factor) {
      for (int i = 0; i < events; ++i) fields[0].add(value, 0.1 * factor, i % 10 == 0, 1);
    };
    add("tiny", 100, 5);
    add("small", 6000, small);
    add("large", 15'000, large);
    for (const std::string_view value : {"a", "b", "c"}) add(value, 30'000, others);
    const std::optional<WrongSlice> worst = worst_slice(fields);
    return worst ? worst->value : "";
  };
  CHECK(worst_of(1, 1, 1).empty());
  CHECK(worst_of(2, 1, 1) == "small");
  CHECK(worst_of(2, 0.5, 1) == "large");
  CHECK(worst_of(2, 2, 2).empty());
}

}  // namespace clickodds
