#include "core/quality/contest.hpp"

#include <boost/unordered/unordered_flat_map.hpp>
#include <cmath>
#include <utility>

#include "core/base/logistic.hpp"

namespace clickodds {
namespace {

double served_loss(const Judged& event) {
  return -std::log(sigmoid(event.label ? event.z : -event.z));
}

}  // namespace

void Contest::add(std::span<const Judged> challenger, std::span<const Judged> origin) {
  // Nearby events share the models' passing errors. Blocks of this size are close to independent.
  constexpr std::uint32_t clicks_in_a_block = 25;
  boost::unordered_flat_map<std::uint64_t, const Judged*> by_key(origin.size());
  for (const Judged& event : origin) by_key.emplace(event.key, &event);
  for (const Judged& own : challenger) {
    const auto found = by_key.find(own.key);
    if (found == by_key.end() || found->second->label != own.label) continue;
    const Judged& other = *found->second;
    const double weight = (double{own.weight} + other.weight) / 2 * std::max(own.r, other.r);
    open.difference += weight * (served_loss(own) - served_loss(other));
    open.events += weight;
    if (!own.label) continue;
    open.clicks += weight;
    if (++open.click_rows < clicks_in_a_block) continue;
    const Block full = std::exchange(open, {});
    closed = {closed.difference + full.difference, closed.events + full.events,
              closed.clicks + full.clicks};
    squares += full.difference * full.difference;
    ++blocks;
  }
}

Contest::Standing Contest::standing() const {
  constexpr double fewest_blocks = 20;  // With fewer, their deviation is too unsure.
  constexpr double alpha = 0.01;
  constexpr double k = 0.1;  // The bounds are tightest at about 100 blocks.
  // Two models that sample other non-clicks differ by chance, and for a while it is the same one
  // that is ahead. A difference this small is also not worth a promotion.
  constexpr double margin = 0.0005;
  const double base_loss = closed.events * entropy(closed.clicks / closed.events);
  if (blocks < fewest_blocks || !(base_loss > 0)) return {NAN, NAN, NAN, Result::undecided};

  const double t = blocks;
  const double mean = closed.difference / t;
  const double s = std::sqrt(std::max(squares - t * mean * mean, 0.0) / (t - 1));
  const double radius =
      s * std::sqrt(2 * (t * k + 1) / (t * t * k) * std::log(std::sqrt(t * k + 1) / alpha));
  const double difference = closed.difference / base_loss;
  const double reach = t * radius / base_loss + margin;
  const Result result = difference + reach < 0   ? Result::better
                        : difference - reach > 0 ? Result::worse
                                                 : Result::undecided;
  return {difference, difference - reach, difference + reach, result};
}

}  // namespace clickodds
