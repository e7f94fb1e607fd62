#include "server/io/example_file.hpp"

namespace clickodds {
namespace {

void write_vector(std::FILE* file, const auto& items) {
  const std::size_t size = items.size();
  check_temporary(std::fwrite(&size, sizeof size, 1, file) == 1);
  check_temporary(size == 0 || std::fwrite(items.data(), sizeof items[0], size, file) == size);
}

void read_vector(std::FILE* file, auto& items) {
  std::size_t size = 0;
  check_temporary(std::fread(&size, sizeof size, 1, file) == 1);
  items.resize(size);
  check_temporary(size == 0 || std::fread(items.data(), sizeof items[0], size, file) == size);
}

}  // namespace

void ExampleFile::append(const ExampleList& list) {
  write_vector(file_.get(), list.examples);
  write_vector(file_.get(), list.features.hashes);
  write_vector(file_.get(), list.features.values);
  write_vector(file_.get(), list.features.fields);
  write_vector(file_.get(), list.stamps);
  write_vector(file_.get(), list.notes);
  ++lists_;
}

void ExampleFile::rewind() {
  check_temporary(std::fseek(file_.get(), 0, SEEK_SET) == 0);
}

void ExampleFile::read(ExampleList& list) {
  read_vector(file_.get(), list.examples);
  read_vector(file_.get(), list.features.hashes);
  read_vector(file_.get(), list.features.values);
  read_vector(file_.get(), list.features.fields);
  read_vector(file_.get(), list.stamps);
  read_vector(file_.get(), list.notes);
}

}  // namespace clickodds
