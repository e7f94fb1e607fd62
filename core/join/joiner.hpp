#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/features/examples.hpp"
#include "core/join/attribution.hpp"
#include "core/join/conditions.hpp"
#include "core/join/horizon.hpp"
#include "core/join/impression_queue.hpp"

namespace clickodds {

/// What became of click lines. One is counted when its fate is known, which may be a window later.
struct ClickCounts {
  std::uint64_t joined = 0;     ///< It made its impression a positive.
  std::uint64_t early = 0;      ///< So did this one, which came before its impression.
  std::uint64_t duplicate = 0;  ///< Its impression had been clicked already.
  std::uint64_t late = 0;       ///< It came after the window, and its impression is a negative.
  std::uint64_t unmatched = 0;  ///< No impression with its id is remembered.

  /// Of the clicks that found their impression, the share that came too late. NaN without any.
  [[nodiscard]] double late_ratio() const {
    return static_cast<double>(late) / static_cast<double>(joined + early + late);
  }
};

/// Labels impressions when their windows end. Impressions leave in the order they came, so they
/// need no index and can wait on disk; it is the clicks, which are few, that are kept by id.
struct Joiner {
  struct Click {
    Stamp stamp;
    std::uint64_t arrived_after;  ///< So many impressions.
  };

  /// An impression from a source that lags waits behind the later ones of other sources, and its
  /// outcomes must wait as much longer.
  struct Lag {
    double seconds = 0;
    double until = 0;  ///< The time by which those impressions have had their last look.
  };

  static constexpr std::size_t max_clicks = 1 << 23;
  static constexpr std::size_t finished_size = 1 << 22;

  double window = 0;  ///< In seconds; 0 turns joining off.
  double clock = 0;   ///< Seconds for which the daemon has been up and abreast of its senders.
  Horizon horizon;
  Lag lag;
  ClickCounts counts;
  std::uint64_t repeated = 0;  ///< Impressions that were dropped, because their id was known.
  Attribution attribution;

  ImpressionQueue waiting{.chunk_bytes = 1 << 20};  ///< For the join window to end.
  /// For each later look. One that has converted already is here without its features.
  Maturing<ImpressionQueue> maturing{{{.chunk_bytes = 4 << 20}, {.chunk_bytes = 4 << 20}}};
  std::uint64_t undecided = 0;  ///< Those that are maturing and have not converted.

  boost::unordered_flat_map<std::uint64_t, Click> clicks;
  std::deque<Click> click_order;  ///< Oldest first, with some that have been joined since.
  /// Fingerprints of released impressions, by id, the newer replacing the older. The low bit says
  /// whether it was clicked. It tells a late click from a stray one, and an impression that has
  /// come again from a new one. The next bit is clear while its label is not final.
  std::vector<std::uint32_t> finished;
  std::size_t finished_slots = finished_size;  ///< A power of two. Files hold only the default.

  Conditions conditions;
  std::uint64_t unconditioned = 0;  ///< Conditional impressions whose outcome never came.
  std::uint32_t number = 0;         ///< That of its spools.

  static Joiner with(Spools spools);
  /// Empty spools of the kind that it has.
  [[nodiscard]] Spools spools(std::uint32_t for_number) const;

  /// For a joiner that has nothing yet. It gets all that waits for the join window, but not what
  /// waits for a later look.
  void copy_waiting_from(const Joiner& other);

  /// The impressions whose label is not final.
  [[nodiscard]] std::uint64_t pending() const { return waiting.size() + undecided; }

  /// Whether these windows move the looks of an attribution window, after clicks have been joined.
  [[nodiscard]] bool changes_looks(double next_window, const AttributionSettings& next) const;
  /// Prepares for such windows, and returns `Attribution::change_windows`. It drops the
  /// `undecided`, whose next look would span other delays than its share. Each look is unbiased
  /// without them.
  double change_looks(double next_window, const AttributionSettings& next,
                      std::uint64_t impressions);

  void add_impression(const ExampleView& impression);
  /// Unless `anything_waits`, an impression from far behind moves the horizon back at once.
  void add_impression(const ExampleView& impression, bool anything_waits);
  void add_click(Stamp stamp);
  /// The outcome that a conditional impression waits for. It must come within the join window.
  void add_condition(Stamp stamp);
  /// Call before such lines are added. Nearly every entry of `finished` is a cache miss, and many
  /// misses at once take little longer than one.
  void prefetch_for_clicks(const ExampleList& lines);

  // Each gives the oldest impression, labelled, if the look at it is due. The view expires at the
  // next call. `close_all` ends every window.
  std::optional<ExampleView> release(bool close_all = false);
  std::optional<ExampleView> release_again(Attribution::Look look, bool close_all = false);

  /// Gives up on the clicks whose impression can no longer come.
  void expire_clicks();
  [[nodiscard]] bool oldest_click_has_expired() const;
  /// Takes the first of `click_order`. True if it was still waiting for its impression.
  bool drop_oldest_click();

 private:
  [[nodiscard]] double age(const Stamp& stamp) const;
  [[nodiscard]] bool has_ended(const Example& example, const Stamp& stamp, double length) const;
  [[nodiscard]] double longest_wait() const;
  std::uint32_t& finished_entry(std::uint64_t id);
  void prefetch_for_waiting();
  void place_in_time(Stamp& outcome);
  bool is_repeat(std::uint64_t id);
  bool is_dropped(const ExampleView& impression);
  bool take_click(const Stamp& impression, Attribution::Look look);
  void keep_for_next_look(ExampleView& impression, const Stamp& stamp, Attribution::Look look);
};

}  // namespace clickodds
