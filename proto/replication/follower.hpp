#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/scoring/served_model.hpp"
#include "proto/formats/model_topic.hpp"

namespace clickodds {

/// Builds each version of a learner's weights from its updates, however they come. It does no I/O.
/// One thread feeds it, and any thread may query it. It has two copies of the weights: an update
/// goes into the one that is not in use, which is then swapped in, so queries see whole versions
/// and wait for none.
class Follower final : public ServedModel {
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

  /// Throws Damage, and then keeps the version that it had.
  Outcome take(const Piece& piece);

  /// Lets queries in, if it has a model by now, and says whether it has. Call it after catching up,
  /// or a follower that has restarted would serve older versions than it did before.
  bool begin_serving();

  /// Whether it has declined the learner's model. To go on, it takes a snapshot of a warm one.
  [[nodiscard]] bool declining() const { return declining_; }

  /// Of the last update, served or not. Only for the thread that feeds it.
  [[nodiscard]] const Version::Head& head() const { return latest_.head; }

 private:
  [[nodiscard]] bool follows(const Piece& piece) const;
  void apply(WeightUpdate update);

  Version latest_{.fields = std::make_shared<NameSet>()};
  bool serving_ = false;
  std::unique_ptr<WeightCopy> served_;
  std::unique_ptr<WeightCopy> spare_;
  UpdateReader reader_;
  std::optional<Piece> applied_;   ///< The last piece of the last update.
  std::optional<Piece> gathered_;  ///< The last piece of `document_`.
  std::string document_;
  std::atomic<bool> declining_ = false;
};

}  // namespace clickodds
