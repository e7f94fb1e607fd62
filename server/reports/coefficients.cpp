#include "server/reports/coefficients.hpp"

#include <fmt/format.h>

#include "proto/datasets/csv.hpp"
#include "proto/events/event_writer.hpp"

namespace clickodds {

void write_coefficients_csv(const Coefficients& list, const WriteText& write) {
  write(fmt::format("field,value,weight\n(bias),,{:.9g}\n", list.bias));
  std::string row;
  for (const Coefficient& coefficient : list.strongest) {
    row.clear();
    append_csv_text(row, coefficient.field);
    append_csv_text(row += ',', coefficient.value);
    write(row += fmt::format(",{:.9g}\n", coefficient.weight));
  }
}

void write_pairs_csv(std::span<const PairStrength> pairs, const WriteText& write) {
  std::string text = "fields,strength,gain\n";
  for (const auto& [a, b, strength, gain] : pairs) {
    append_csv_text(text, fmt::format("{}:{}", a, b));
    text += fmt::format(",{:.4g},{}\n", strength, gain ? fmt::format("{:.4g}", *gain) : "");
  }
  write(text);
}

void write_coefficients_json(const Coefficients& list, std::uint64_t model_version,
                             const WriteText& write) {
  write(fmt::format(R"({{"model_version":{},"bias":{:.9g},"named":{},"colliding":{},)"
                    R"("unnamed_slots":{},"coefficients":[)",
                    model_version, list.bias, list.named, list.colliding, list.unnamed_slots));
  std::string row;
  for (const Coefficient& coefficient : list.strongest) {
    row = row.empty() ? "" : ",";
    append_json_string(row += R"({"field":)", coefficient.field);
    append_json_string(row += R"(,"value":)", coefficient.value);
    write(row += fmt::format(R"(,"weight":{:.9g},"collides":{}}})", coefficient.weight,
                             coefficient.collides));
  }
  row = fmt::format(R"(],"whole_model":{})", list.whole_model);
  if (list.pairs) {
    row += R"(,"pairs":[)";
    for (const auto& [a, b, strength, gain] : *list.pairs) {
      append_json_string(row += row.ends_with('[') ? R"({"fields":)" : R"(,{"fields":)",
                         fmt::format("{}:{}", a, b));
      row += fmt::format(R"(,"strength":{:.4g})", strength);
      row += gain ? fmt::format(R"(,"gain":{:.4g}}})", *gain) : "}";
    }
    row += ']';
  }
  write(row + "}\n");
}

}  // namespace clickodds
