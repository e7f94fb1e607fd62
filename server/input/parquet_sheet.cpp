#include "server/input/parquet_sheet.hpp"

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/format.h>
#include <parquet/arrow/reader.h>
#include <parquet/exception.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <optional>

#include "core/base/failure.hpp"
#include "core/base/text.hpp"
#include "proto/datasets/csv.hpp"
#include "proto/events/event_writer.hpp"
#include "proto/events/line_buffer.hpp"
#include "proto/events/values.hpp"

namespace clickodds {
namespace {

constexpr std::string_view too_large = "its rows are too large to read";

[[noreturn]] void fail_on_parquet(std::string_view cause) {
  if (cause.find(too_large) != cause.npos) {
    throw Failure("{}: export it without the columns that have huge lists or texts", too_large);
  }
  throw Failure("the Parquet file is damaged, or cannot be read: {}", cause);
}

void require_ok(const arrow::Status& status) {
  if (!status.ok()) fail_on_parquet(status.message());
}

template <class T>
T require_ok(arrow::Result<T> result) {
  require_ok(result.status());
  return std::move(result).ValueUnsafe();
}

/// A few bytes of Parquet can stand for gigabytes of rows, so Arrow gets only so much memory.
class LimitedPool final : public arrow::ProxyMemoryPool {
 public:
  LimitedPool() : ProxyMemoryPool(arrow::system_memory_pool()) {}

  arrow::Status Allocate(std::int64_t size, std::int64_t alignment, std::uint8_t** out) override {
    if (size > limit - bytes_allocated()) return arrow::Status::OutOfMemory(too_large);
    return ProxyMemoryPool::Allocate(size, alignment, out);
  }

  arrow::Status Reallocate(std::int64_t old_size, std::int64_t size, std::int64_t alignment,
                           std::uint8_t** out) override {
    if (size > limit - bytes_allocated()) return arrow::Status::OutOfMemory(too_large);
    return ProxyMemoryPool::Reallocate(old_size, size, alignment, out);
  }

  std::int64_t limit = 128 << 20;
};

/// One element of an Arrow array, with its dictionary or extension type taken off.
struct Element {
  Element(const arrow::Array& outer, std::int64_t position) : array(&outer), index(position) {
    if (array->type_id() == arrow::Type::EXTENSION) {
      array = as<arrow::ExtensionArray>().storage().get();
      is_uuid =
          static_cast<const arrow::ExtensionType&>(*outer.type()).extension_name() == "arrow.uuid";
    }
    if (array->type_id() == arrow::Type::DICTIONARY && !is_null()) {
      index = as<arrow::DictionaryArray>().GetValueIndex(index);
      array = as<arrow::DictionaryArray>().dictionary().get();
    }
  }

  template <class Array>
  [[nodiscard]] const Array& as() const {
    return static_cast<const Array&>(*array);
  }
  [[nodiscard]] bool is_null() const { return array->IsNull(index); }

  const arrow::Array* array;
  std::int64_t index;
  bool is_uuid = false;
};

/// pandas writes NaN for a number that is not there.
template <class Array>
void append_arrow_number(std::string& out, Element element) {
  const auto number = element.as<Array>().Value(element.index);
  if (!std::isnan(number)) fmt::format_to(std::back_inserter(out), "{}", number);
}

/// Older writers store text as bytes. What is not text becomes hex digits.
template <class Array>
void append_arrow_bytes(std::string& out, Element element) {
  const std::string_view bytes = element.as<Array>().GetView(element.index);
  if (!element.is_uuid && is_utf8(bytes)) {
    out += bytes;
    return;
  }
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (element.is_uuid && i >= 4 && i <= 10 && i % 2 == 0) out += '-';
    fmt::format_to(std::back_inserter(out), "{:02x}", static_cast<unsigned char>(bytes[i]));
  }
}

/// So that a time reads the same in whichever unit it was stored.
void drop_zeros_of_fraction(std::string& time) {
  const std::size_t point = time.find('.');
  if (point == time.npos) return;
  const std::size_t end = std::min(time.find('Z'), time.size());
  const std::size_t last = time.find_last_not_of('0', end - 1);
  const std::size_t kept = last == point ? point : last + 1;
  time.erase(kept, end - kept);
}

void append_scalar_text(std::string& out, Element element) {
  if (element.is_null()) return;
  const arrow::Type::type type = element.array->type_id();
  switch (type) {
    case arrow::Type::STRING:
      out += element.as<arrow::StringArray>().GetView(element.index);
      return;
    case arrow::Type::LARGE_STRING:
    case arrow::Type::LARGE_BINARY:
      return append_arrow_bytes<arrow::LargeBinaryArray>(out, element);
    case arrow::Type::STRING_VIEW:
    case arrow::Type::BINARY_VIEW: return append_arrow_bytes<arrow::BinaryViewArray>(out, element);
    case arrow::Type::BINARY: return append_arrow_bytes<arrow::BinaryArray>(out, element);
    case arrow::Type::FIXED_SIZE_BINARY:
      return append_arrow_bytes<arrow::FixedSizeBinaryArray>(out, element);
    case arrow::Type::INT8: return append_arrow_number<arrow::Int8Array>(out, element);
    case arrow::Type::INT16: return append_arrow_number<arrow::Int16Array>(out, element);
    case arrow::Type::INT32: return append_arrow_number<arrow::Int32Array>(out, element);
    case arrow::Type::INT64: return append_arrow_number<arrow::Int64Array>(out, element);
    case arrow::Type::FLOAT: return append_arrow_number<arrow::FloatArray>(out, element);
    case arrow::Type::DOUBLE: return append_arrow_number<arrow::DoubleArray>(out, element);
    default: break;  // Arrow can write any type, but is slower about it.
  }
  std::string text = require_ok(element.array->GetScalar(element.index))->ToString();
  if (type == arrow::Type::TIMESTAMP || arrow::is_time(type)) drop_zeros_of_fraction(text);
  out += text;
}

void append_as_json(std::string& out, Element element);

void end_json_list(std::string& out, char bracket) {
  if (out.back() == ',') out.pop_back();
  out += bracket;
}

/// The items of a list: so many of an array's, from `first` on.
struct Items {
  const arrow::Array* array;
  std::int64_t first;
  std::int64_t size;

  [[nodiscard]] Element operator[](std::int64_t i) const { return {*array, first + i}; }
};

template <class Array>
Items items_as(Element element) {
  const auto& list = element.as<Array>();
  return {list.values().get(), list.value_offset(element.index), list.value_length(element.index)};
}

/// Nothing for a null, or for what is no list.
std::optional<Items> items_of(Element element) {
  switch (element.is_null() ? arrow::Type::NA : element.array->type_id()) {
    case arrow::Type::LIST: return items_as<arrow::ListArray>(element);
    case arrow::Type::LARGE_LIST: return items_as<arrow::LargeListArray>(element);
    case arrow::Type::LIST_VIEW: return items_as<arrow::ListViewArray>(element);
    case arrow::Type::LARGE_LIST_VIEW: return items_as<arrow::LargeListViewArray>(element);
    case arrow::Type::FIXED_SIZE_LIST: return items_as<arrow::FixedSizeListArray>(element);
    default: return std::nullopt;
  }
}

bool is_any_list(const arrow::DataType& type) {
  return type.id() != arrow::Type::MAP && (arrow::is_list_like(type) || arrow::is_list_view(type));
}

/// A list of floats, or the record in which Spark ML keeps a dense or a sparse vector.
bool is_vector(const arrow::DataType& type) {
  if (type.id() == arrow::Type::EXTENSION) {
    return is_vector(*static_cast<const arrow::ExtensionType&>(type).storage_type());
  }
  if (is_any_list(type)) return arrow::is_floating(*type.field(0)->type());
  constexpr std::array<std::string_view, 4> spark = {"type", "size", "indices", "values"};
  return type.id() == arrow::Type::STRUCT &&
         std::ranges::equal(type.fields(), spark, {}, &arrow::Field::name) &&
         is_vector(*type.field(3)->type());
}

/// An object of amounts, named by their positions from 0.
void append_arrow_vector(std::string& out, Element element) {
  std::optional<Items> values = items_of(element);
  std::optional<Items> positions;
  if (element.array->type_id() == arrow::Type::STRUCT) {
    const auto& record = element.as<arrow::StructArray>();
    positions = items_of({*record.field(2), element.index});
    values = items_of({*record.field(3), element.index});
  }
  if (positions && positions->size == 0) positions.reset();
  if (positions && (!values || positions->size != values->size)) {
    fail_on_parquet("a vector's indices and values differ in number");
  }
  out += '{';
  for (std::int64_t i = 0; values && i < values->size && out.size() <= max_line_bytes; ++i) {
    positions ? append_as_json(out, (*positions)[i]) : append_json_string(out, fmt::to_string(i));
    append_as_json(out += ':', (*values)[i]);
    out += ',';
  }
  end_json_list(out, '}');
}

void append_arrow_list(std::string& out, Items items) {
  out += '[';
  for (std::int64_t i = 0; i < items.size && out.size() <= max_line_bytes; ++i, out += ',') {
    append_as_json(out, items[i]);
  }
  end_json_list(out, ']');
}

void append_arrow_map(std::string& out, Element element) {
  const auto& map = element.as<arrow::MapArray>();
  const std::int64_t first = map.value_offset(element.index);
  out += '{';
  for (std::int64_t i = 0; i < map.value_length(element.index); ++i, out += ',') {
    if (out.size() > max_line_bytes) break;
    std::string key;
    append_scalar_text(key, {*map.keys(), first + i});
    append_json_string(out, key);
    append_as_json(out += ':', {*map.items(), first + i});
  }
  end_json_list(out, '}');
}

void append_arrow_record(std::string& out, Element element) {
  const auto& record = element.as<arrow::StructArray>();
  out += '{';
  for (int i = 0; i < record.num_fields(); ++i, out += ',') {
    append_json_string(out, record.type()->field(i)->name());
    append_as_json(out += ':', {*record.field(i), element.index});
  }
  end_json_list(out, '}');
}

/// Every scalar becomes a string, since an event's "14" and 14 are the same.
void append_as_json(std::string& out, Element element) {
  if (!element.is_null() && arrow::is_nested(element.array->type_id())) {
    if (is_vector(*element.array->type())) return append_arrow_vector(out, element);
    if (const auto items = items_of(element)) return append_arrow_list(out, *items);
    if (element.array->type_id() == arrow::Type::MAP) return append_arrow_map(out, element);
    if (element.array->type_id() == arrow::Type::STRUCT) return append_arrow_record(out, element);
  }
  std::string text;
  append_scalar_text(text, element);
  append_json_string(out, text);
}

class ParquetSheet final : public Sheet {
 public:
  explicit ParquetSheet(int descriptor) {
    // Memory is bounded by these, and not by the size of a row group.
    constexpr std::int64_t rows_at_once = 1024;
    constexpr std::int64_t buffer_bytes = 64 << 10;
    arrow::MemoryPool* const pool = &pool_;
    parquet::ReaderProperties storage(pool);
    storage.enable_buffered_stream();
    storage.set_buffer_size(buffer_bytes);
    storage.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties decoding(/*use_threads=*/false);
    decoding.set_pre_buffer(false);
    decoding.set_batch_size(rows_at_once);
    // Nanoseconds end in the year 2262, and tables often have 9999 for "never".
    decoding.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    decoding.set_arrow_extensions_enabled(true);

    parquet::arrow::FileReaderBuilder builder;
    require_ok(builder.Open(require_ok(arrow::io::ReadableFile::Open(descriptor, pool)), storage));
    file_ = require_ok(builder.memory_pool(pool)->properties(decoding)->Build());
    allow_for_pages(*file_->parquet_reader()->metadata());
    batches_ = require_ok(file_->GetRecordBatchReader());
    describe_columns(*batches_->schema());
  }

  bool next() override {
    while (!batch_ || index_ == batch_->num_rows()) {
      if (!read_batch()) return false;
    }
    flaw_.reset();
    for (std::size_t i = 0; i < texts_.size(); ++i) {
      const Element element(*arrays_[i], index_);
      texts_[i].clear();
      if (!shape_.columns[i].nested) {
        append_scalar_text(texts_[i], element);
      } else if (!element.is_null()) {
        append_as_json(texts_[i], element);
      }
      if (shape_.columns[i].nested && texts_[i].size() > max_line_bytes) {
        flaw_ = reject(Cause::limit, "{} takes more than the limit of {} bytes as JSON",
                       excerpt(shape_.columns[i].name), max_line_bytes);
      }
      views_[i] = texts_[i];
    }
    ++index_;
    ++line_;
    return true;
  }

  std::string_view text() override {
    csv_.clear();
    for (const std::string_view cell : cells_) {
      append_csv_cell(csv_, cell);
      csv_ += ',';
    }
    csv_.back() = '\n';
    return csv_;
  }

 private:
  /// Some writers make one page of a row group's whole column, and a page is read whole.
  void allow_for_pages(const parquet::FileMetaData& metadata) {
    constexpr std::int64_t most = std::int64_t{1} << 40;
    std::int64_t largest = 0;
    for (int i = 0; i < metadata.num_row_groups(); ++i) {
      largest = std::max(largest, std::min(metadata.RowGroup(i)->total_byte_size(), most));
    }
    pool_.limit += 3 * largest;
  }

  void describe_columns(const arrow::Schema& schema) {
    if (schema.num_fields() == 0) fail_on_parquet("it has no columns");
    shape_.decimal = DecimalMark::point;
    for (const auto& field : schema.fields()) {
      if (!is_utf8(field->name())) fail_on_parquet("the name of a column is not UTF-8");
      const bool is_pandas_index = field->name().starts_with("__index_level_");
      shape_.columns.push_back({.name = is_pandas_index ? "" : field->name(),
                                .nested = arrow::is_nested(field->type()->storage_id()),
                                .vector = is_vector(*field->type())});
      append_csv_cell(shape_.header, shape_.columns.back().name);
      shape_.header += ',';
    }
    shape_.header.back() = '\n';
    texts_.resize(shape_.columns.size());
    views_.resize(texts_.size());
    cells_ = views_;
  }

  bool read_batch() {
    try {
      require_ok(batches_->ReadNext(&batch_));
    } catch (const parquet::ParquetException& error) {
      fail_on_parquet(error.what());
    }
    index_ = 0;
    if (!batch_) {
      const std::int64_t listed = file_->parquet_reader()->metadata()->num_rows();
      if (std::cmp_equal(line_, listed)) return false;
      fail_on_parquet(fmt::format("it lists {} rows, but holds {}", listed, line_));
    }
    require_ok(batch_->ValidateFull());  // Offsets and UTF-8, which the cells rely on.
    arrays_ = batch_->columns();
    return true;
  }

  LimitedPool pool_;  ///< It outlasts all that Arrow has made.
  std::unique_ptr<parquet::arrow::FileReader> file_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  std::shared_ptr<arrow::RecordBatch> batch_;
  arrow::ArrayVector arrays_;
  std::int64_t index_ = 0;  ///< Of the next row in the batch.
  std::vector<std::string> texts_;
  std::vector<std::string_view> views_;
  std::string csv_;
};

}  // namespace

std::unique_ptr<Sheet> open_parquet(int descriptor) {
  try {
    return std::make_unique<ParquetSheet>(descriptor);
  } catch (const parquet::ParquetException& error) {
    fail_on_parquet(error.what());
  }
}

}  // namespace clickodds
