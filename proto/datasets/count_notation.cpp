#include "proto/datasets/count_notation.hpp"

#include <cmath>
#include <string>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/numbers.hpp"

namespace clickodds {
namespace {

/// For text such as 9.000, which is a number by either mark. Where the sheet shows no mark, the one
/// that is usual with its delimiter is taken if that reading is of the kind expected.
DecimalMark mark_of_either(const CountNotation& notation, std::string_view text,
                           std::string_view column) {
  if (notation.decimal != DecimalMark::detect) return notation.decimal;
  const DecimalMark usual = notation.semicolons ? DecimalMark::comma : DecimalMark::point;
  if (text.find_first_of(".,") == text.npos) return usual;
  const bool is_fraction = text.find(notation.semicolons ? ',' : '.') != text.npos;
  if (is_fraction != notation.fractions) throw Failure("{}", ambiguous_number(text, column));
  return usual;
}

}  // namespace

double CountNotation::read(std::string_view text, std::string_view column) const {
  // Far above any real count, and low enough that a float holds the product of two.
  constexpr double largest = 1e15;
  if (is_blank_cell(text)) return 0;
  const bool by_point = is_local_number(text, DecimalMark::point);
  const bool by_comma = is_local_number(text, DecimalMark::comma);
  std::string plain;
  if (by_point || by_comma) {
    const DecimalMark only = by_point ? DecimalMark::point : DecimalMark::comma;
    append_plain_number(plain, text,
                        by_point && by_comma ? mark_of_either(*this, text, column) : only);
  }
  const auto number = parse_number(plain.empty() ? text : plain);
  if (number && std::abs(*number) <= largest) return *number;
  throw Failure("{} must be a number of at most {:g}, not {}", excerpt(column), largest,
                excerpt(text));
}

}  // namespace clickodds
