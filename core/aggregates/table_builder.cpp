#include "core/aggregates/table_builder.hpp"

#include "core/base/failure.hpp"

namespace clickodds {

std::pair<std::uint32_t, std::uint32_t> TableBuilder::intern(FieldValue named) {
  const std::uint32_t field = fields_.intern(named.field);
  values_.resize(fields_.size());
  return {field, values_[field].intern(named.value)};
}

void TableBuilder::add(FieldValue a, std::optional<FieldValue> b, std::string_view fold,
                       CellCounts counts) {
  if (b && b->field == a.field) throw Failure("field {} is paired with itself", a.field);
  const std::uint32_t fold_number = folds_.intern(fold);
  if (fold_number >= max_table_folds) throw Failure("there are over {} folds", max_table_folds);

  auto first = intern(a);
  auto second = b ? intern(*b) : std::pair(first.first, 0U);
  if (second.first < first.first) std::swap(first, second);

  auto& folds = cells_[{first.first, second.first}];
  folds.resize(folds_.size());
  folds[fold_number].push_back({first.second, second.second, counts});
}

std::vector<std::pair<std::string, std::string>> TableBuilder::table_names() const {
  std::vector<std::pair<std::string, std::string>> names;
  for (const auto& [fields, folds] : cells_) {
    const auto [a, b] = fields;
    names.emplace_back(fields_.names()[a], a == b ? "" : fields_.names()[b]);
  }
  return names;
}

CountTables TableBuilder::finish() && {
  CountTables tables;
  tables.folds = folds_.size();
  for (std::size_t f = 0; f < fields_.size(); ++f) {
    tables.fields.push_back({fields_.names()[f], values_[f].names()});
  }
  for (auto& [fields, folds] : cells_) {
    folds.resize(tables.folds);
    for (std::vector<TableCell>& cells : folds) coalesce(cells);
    tables.tables.push_back({{fields.first, fields.second}, std::move(folds)});
  }
  return tables;
}

}  // namespace clickodds
