#pragma once

#include <span>
#include <string>

#include "proto/events/line_decoder.hpp"

namespace clickodds {

/// The terms that are not absent.
inline std::string terms_text(std::span<const Term> terms) {
  std::string text;
  for (const Term& term : terms) {
    if (term.x != 0) text += fmt::format(" {}={}*{}", term.field, term.value, term.x);
  }
  return text;
}

/// All that a line means, or why it is rejected.
inline std::string decoded(LineDecoder& decoder, const Line& line) {
  Event event;
  if (const Verdict rejection = decoder.decode(line, event)) return rejection->message;
  std::string text = fmt::format("{} w{}", static_cast<int>(event.kind), event.weight);
  if (event.upstream_r) text += fmt::format(" u{}", *event.upstream_r);
  if (event.ts) text += fmt::format(" t{}", *event.ts);
  return fmt::format("{} '{}{}", text, event.id, terms_text(event.terms));
}

inline std::string decoded(std::string line) {
  LineDecoder decoder;
  return decoded(decoder, Line::of(Padded::of(line)));
}

}  // namespace clickodds
