#include "server/commands/coefficients.hpp"

#include <fmt/format.h>

#include "proto/reports/coefficients.hpp"
#include "server/io/console.hpp"
#include "server/io/model_files.hpp"

namespace clickodds {

void run_coefficients(const CoefficientsOptions& options) {
  const State state = load_model(options.model);
  const Coefficients list = list_coefficients(state.model, state.names, options.query);
  OutputFile out(options.out);
  const auto write = [&](std::string_view text) { out.write(text); };
  if (options.json) {
    write_coefficients_json(list, state.model.head.version, write);
  } else {
    write_coefficients_csv(list, write);
  }
  out.commit();

  if (options.query.field && options.query.top > 0 && list.strongest.empty()) {
    tell(fmt::format("warning: the model has no field named {}", *options.query.field));
  }
  if (list.unnamed_slots > 0) {
    tell(
        fmt::format("note: {} weights are not listed, because their names were dropped to bound "
                    "memory",
                    list.unnamed_slots));
  }
  if (list.colliding > 0) {
    tell(
        fmt::format("note: {} of the {} named features collide with another and share its weight; "
                    "more --bits make that rarer",
                    list.colliding, list.named));
  }
}

}  // namespace clickodds
