#include "proto/events/line_template.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/cloned.hpp"

namespace clickodds {

LineTemplate::Literal::Literal(std::string_view whole) : text(whole) {
  const std::size_t size = text.copy(reinterpret_cast<char*>(start.data()), sizeof start);
  std::memset(mask.data(), 0xFF, size);
}

/// A short one may seem to be there by running into the padding. No value can follow it then.
inline bool LineTemplate::Literal::is_at(std::string_view line, std::size_t at) const {
  if (text.size() > sizeof start) [[unlikely]]
    return line.substr(at).starts_with(text);
  std::array<std::uint64_t, 2> found{};
  std::memcpy(found.data(), line.data() + at, sizeof found);
  if ((found[0] & mask[0]) != start[0]) [[unlikely]]
    return false;
  return (found[1] & mask[1]) == start[1];
}

CLICKODDS_CLONED bool LineTemplate::fill(std::string_view line, Marks marks) {
  std::size_t at = 0;
  for (std::size_t last_value = 0; const Gap& gap : gaps_) {
    if (!gap.before.is_at(line, at)) [[unlikely]] {
      if (!omissions_) return false;
      gap.term->value = {};
      gap.term->x = 0;
      continue;
    }
    at += gap.before.text.size();
    std::size_t size = marks.distance(at, std::exchange(last_value, at));
    if (gap.measure != nullptr) [[unlikely]]
      size = gap.measure({line.data() + at, size});
    if (size == 0) [[unlikely]]
      return false;
    gap.term->value = {line.data() + at, size};
    gap.term->x = 1;
    at += size;
  }
  return line.substr(at) == ending_;
}

bool LineTemplate::read(Padded line, Marks marks, Event& event) {
  const bool fits = !gaps_.empty() && fill(line.text, marks);
  misses_ = fits ? 0 : misses_ + 1;
  if (fits) {
    event.terms = terms_;
    event.layout = layout_;
  }
  return fits;
}

void LineTemplate::learn(std::string_view line, std::span<const Term> terms, Measure unquoted) {
  line_ = line;
  omissions_ = false;
  const auto in_copy = [&](std::string_view part) {
    return std::string_view(line_).substr(part.data() - line.data(), part.size());
  };
  terms_.resize(terms.size());
  gaps_.clear();
  for (std::size_t i = 0; i < terms.size(); ++i) {
    terms_[i] = {in_copy(terms[i].field), in_copy(terms[i].value)};
    const bool quoted = terms[i].value.data()[-1] == '"';
    gaps_.push_back({Literal(), &terms_[i], quoted ? nullptr : unquoted});
  }
  std::ranges::sort(gaps_, {}, [](const Gap& gap) { return gap.term->value.data(); });
  const char* at = line_.data();
  for (Gap& gap : gaps_) {
    gap.before = Literal({at, gap.term->value.data()});
    at = gap.term->value.data() + gap.term->value.size();
  }
  ending_ = {at, line_.data() + line_.size()};
  layout_ = new_layout();
}

}  // namespace clickodds
