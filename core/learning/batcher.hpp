#pragma once

#include <deque>
#include <functional>

#include "core/learning/intake.hpp"

namespace clickodds {

/// Gathers the events of every source into batches, for the daemon and for the offline commands.
/// It decodes a line once, and gives it to the Intake of each model. For one thread. There is one
/// open batch, so it must be flushed before another stream adds to it.
class Batcher {
 public:
  struct Outlet {
    std::size_t batch_bytes;              ///< A batch is full when its examples take this much.
    std::function<void(Batch&)> deliver;  ///< It may swap the batch for another.
    std::function<void(const Notice&)> warn;
  };

  /// With a `leader` it is the `number`th beside that, from 1: see Intake. Only one of them may
  /// `flush` at a time.
  Batcher(const State& state, Outlet outlet, const Batcher* leader = nullptr,
          std::uint64_t number = 0);

  /// Adds the event that `decode(event, skim_bytes)` gives, or counts its rejection. A negative of
  /// up to `skim_bytes` may be left without its terms. A line that any model takes is accepted.
  Verdict add(Source& source, const auto& decode) {
    ++serial_;
    if (Verdict flaw = decode(event_, is_plain_ ? first_.skim_bytes() : skim_bytes_for_all()))
        [[unlikely]] {
      count(*flaw);
      return flaw;
    }
    event_.serial = serial_;
    if (!is_plain_ || !event_.labelled() || !event_.labels.empty()) return distribute(source);
    Verdict verdict = first_.add(event_, source, batch_);
    if (verdict) [[unlikely]]
      count(*verdict);
    return verdict;
  }

  /// Whether the next event may come with its features in place of its terms, unless it is a click.
  [[nodiscard]] bool takes_features() const { return is_plain_ && !first_.wants_terms(); }

  /// For a line that could not be decoded.
  void count(const Rejection& rejection);

  [[nodiscard]] bool full() const {
    return (is_plain_ ? batch_.examples.bytes() : batch_.bytes()) >= outlet_.batch_bytes;
  }

  /// Call wherever the stream could be resumed, with the position that it would resume from.
  void flush_if_full(const Origin& origin) {
    if (full()) flush(origin);
  }

  void flush(const Origin& origin);

  /// What the open batch has for that model, to which an order may be added.
  [[nodiscard]] Batch& batch(std::string_view model = default_model);

  // Each calls the member of that name for every model's Intake.
  void begin();
  void draw_at(std::uint64_t place);
  void set_time(double clock, double unix_time);
  /// It hands the notices to the outlet.
  void take_notices(bool ended);

 private:
  struct Member {
    Member(const State& state, const Intake::Setup& its_setup, std::size_t its_namer_of)
        : setup(its_setup), namer_of(its_namer_of), role(state.role), intake(state, setup) {}

    Intake::Setup setup;
    std::size_t namer_of;  ///< The number of the first model that has its namer.
    ModelRole role;
    Intake intake;
    /// What a Source notices is about the default model's label, so the others get one of no use.
    Source unheeded{.warned = true};
    Verdict own_rejection;  ///< The first in this batch of a line that another model took.
    /// Its features, while a batch is delivered without them. Their memory serves the next batch.
    std::optional<FeatureStore> withheld;
  };

  static std::deque<Member> members_for(const State& state, const Batcher* leader,
                                        std::uint64_t number);

  [[nodiscard]] std::size_t skim_bytes_for_all() const;
  Verdict distribute(Source& source);
  void share_features();

  std::deque<Member> members_;
  Intake& first_ = members_.front().intake;
  Outcomes outcomes_;
  bool is_plain_;  ///< It has one model, which takes every labelled event as it is.
  Outlet outlet_;
  std::uint64_t serial_ = 0;
  Event event_;
  Batch batch_;
  std::vector<Verdict> verdicts_;  ///< Each model's, of the line in hand.
};

}  // namespace clickodds
