#include "proto/replication/follower.hpp"

#include <doctest/doctest.h>

#include "core/learning/learner.hpp"
#include "core/scoring/scorer.hpp"
#include "tests/unit/streams.hpp"

namespace clickodds {
namespace {

using Outcome = Follower::Outcome;

/// A learner that learns a little before each update.
struct Followed {
  explicit Followed(std::uint32_t bits = 10, std::uint64_t publisher = 1)
      : state{.model = Model({.bits = bits}, {})}, id(publisher) {}

  /// The one piece of the next update. It expires at the next call.
  Piece next(Piece::Kind kind) {
    batch = generated_batches(state, 1, 50).front();
    Learner(state).apply(batch);
    Model& model = state.model;
    if (kind == Piece::Kind::snapshot) model.unpublished = {};
    WeightUpdate update = take_update(model.weights(), model.features(), model.unpublished);
    update.version = model.head.version;
    document.clear();
    write_update(update, [&](std::string_view bytes) { document += bytes; });
    return {.kind = kind, .publisher = id, .serial = ++serial, .bytes = document};
  }

  [[nodiscard]] bool is_served_by(const Follower& follower) const {
    ExampleList::Cursor first;
    const Features features = batch.examples.next(first).features;
    return follower.head().version == state.model.head.version &&
           *follower.first().current()->features == state.model.features() &&
           logit_of(follower.first().current()->weights, features) ==
               logit_of(state.model, features);
  }

  State state;
  std::uint64_t id;
  std::uint64_t serial = 0;
  Batch batch;
  std::string document;
};

TEST_CASE("a follower serves nothing until it is told to, and then each version exactly") {
  Followed learner;
  Follower follower;
  CHECK(follower.take(learner.next(Piece::Kind::delta)) == Outcome::ignored);
  CHECK(!follower.begin_serving());
  CHECK(follower.take(learner.next(Piece::Kind::snapshot)) == Outcome::applied);
  CHECK(!follower.first().current()->features);
  REQUIRE(follower.begin_serving());
  for (int i = 0; i < 3; ++i) {
    CHECK(learner.is_served_by(follower));
    CHECK(follower.take(learner.next(Piece::Kind::delta)) == Outcome::applied);
  }
}

TEST_CASE("a scorer follows the spelling of another model with as many fields") {
  FollowedModel followed;
  Scorer scorer(followed);
  for (const std::string field : {"site", "Site"}) {
    Model model({.bits = 10}, {});
    model.set_weight(hash_of(single_key(field, "a")), 1, 0.01);
    WeightUpdate update = take_update(model.weights(), model.features(), model.unpublished);
    update.fields = NameSet{field};
    followed.apply(update);
    followed.begin_serving();
    const std::array terms = {Term{"site", "a"}};
    REQUIRE_FALSE(scorer.score(terms, false));
    CHECK(scorer.answer().logits[0] == doctest::Approx(1).epsilon(0.01));
  }
}

TEST_CASE("a follower that has missed or refused an update keeps its version until a snapshot") {
  for (const bool damaged : {false, true}) {
    Followed learner;
    Follower follower;
    follower.take(learner.next(Piece::Kind::snapshot));
    follower.begin_serving();
    const std::uint64_t version = follower.head().version;
    const Piece lost = learner.next(Piece::Kind::delta);
    learner.document[learner.document.size() / 2] ^= 1;
    if (damaged) CHECK_THROWS_AS(follower.take(lost), Damage);
    CHECK(follower.take(learner.next(Piece::Kind::delta)) == Outcome::ignored);
    CHECK(follower.head().version == version);
    CHECK(follower.take(learner.next(Piece::Kind::snapshot)) == Outcome::applied);
    CHECK(learner.is_served_by(follower));
  }
}

TEST_CASE("a follower takes an update in pieces, but not with one left out") {
  Followed learner;
  Follower follower;
  const Piece whole = learner.next(Piece::Kind::snapshot);
  const auto third = [&](std::uint32_t index) {
    Piece piece = whole;
    piece.index = index;
    piece.last = index == 2;
    const std::size_t size = whole.bytes.size() / 3 + 1;
    piece.bytes = whole.bytes.substr(index * size, size);
    return follower.take(piece);
  };
  CHECK(third(0) == Outcome::gathered);
  CHECK(third(2) == Outcome::ignored);
  CHECK(third(0) == Outcome::gathered);
  CHECK(third(1) == Outcome::gathered);
  CHECK(third(2) == Outcome::applied);
  REQUIRE(follower.begin_serving());
  CHECK(learner.is_served_by(follower));
}

TEST_CASE("a follower takes another learner's settings with its weights, and says it went back") {
  Followed first;
  Followed second(8, 2);
  Follower follower;
  follower.take(first.next(Piece::Kind::snapshot));
  follower.take(first.next(Piece::Kind::delta));
  follower.begin_serving();
  CHECK(follower.take(second.next(Piece::Kind::snapshot)) == Outcome::went_back);
  CHECK(follower.take(first.next(Piece::Kind::delta)) == Outcome::ignored);
  CHECK(second.is_served_by(follower));
}

}  // namespace
}  // namespace clickodds
