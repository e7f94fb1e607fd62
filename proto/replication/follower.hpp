#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/scoring/roster.hpp"
#include "proto/formats/model_topic.hpp"
#include "proto/replication/followed_model.hpp"

namespace clickodds {

/// Builds a learner's models from its updates, however they come. It does no I/O. One thread feeds
/// it, and any thread may query the models.
class Follower final : public ServedModels {
 public:
  enum class Outcome : std::uint8_t {
    ignored,    ///< The piece is not for followers, or does not follow the last: await a snapshot.
    gathered,   ///< More pieces of this update are to come.
    applied,    ///< It has the update's version.
    went_back,  ///< The same, but that version is older: the learner has started afresh.
    declined,   ///< The update is of a cold model, and it keeps its warm one.
  };

  static constexpr std::string_view why_declined =
      "the learner's model is cold, as after a start on an empty disk, so the last warm one is "
      "still served";

  /// A library serves one model, and has no use for the memory that the others would take.
  enum class Keeps : std::uint8_t { all_models, first_model };

  explicit Follower(Keeps keeps = Keeps::all_models) : keeps_(keeps) {}

  /// Throws Damage, and then keeps the version that it had.
  Outcome take(const Piece& piece);

  /// Lets queries in, if it has a model by now, and says whether it has. Call it after catching up,
  /// or a follower that has restarted would serve older versions than it did before.
  bool begin_serving();

  /// Whether it has declined one of the learner's models. To go on, it takes a snapshot of a warm
  /// one.
  [[nodiscard]] bool declining() const { return declining_ || declining_named_; }

  /// Of the last update, served or not. Only for the thread that feeds it.
  [[nodiscard]] const Version::Head& head() const { return first_.head(); }

  [[nodiscard]] const ServedModel& first() const override { return first_; }
  [[nodiscard]] std::shared_ptr<const ServedModel> named(std::string_view name) const override {
    return roster_.find(name);
  }
  [[nodiscard]] std::vector<std::string> names() const override { return roster_.names(); }

 private:
  struct Named {
    std::shared_ptr<FollowedModel> model = std::make_shared<FollowedModel>();
    std::uint64_t publisher = 0;  ///< Of the last update that it took.
    bool declining = false;
  };

  [[nodiscard]] bool follows(const Piece& piece) const;
  void check_fit(const WeightUpdate& update) const;
  void apply_named(const WeightUpdate& update, std::uint64_t publisher);

  Keeps keeps_;
  FollowedModel first_;
  std::map<std::string, Named> others_;
  Roster<const ServedModel> roster_;  ///< The same, for other threads.
  bool serving_ = false;
  UpdateReader reader_;
  std::optional<Piece> applied_;   ///< The last piece of the last update.
  std::optional<Piece> gathered_;  ///< The last piece of `document_`.
  std::string document_;
  std::atomic<bool> declining_ = false;
  std::atomic<bool> declining_named_ = false;
};

}  // namespace clickodds
