#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/formats/archive.hpp"

// From version 2 on, a document is a list of named sections, so that a release can add to it
// without a new version. What a released section holds never changes: new members go into a new
// one. A document lists its sections once, in a function that takes either of the classes below.
//
//   section    its name, whether it is required, its bytes in chunks, and an empty chunk
//   the end    an empty name

namespace clickodds {

/// What a release that does not know a section does with it.
enum class Need : std::uint8_t {
  optional,  ///< It skips it: without the section, p is right and no event is lost.
  required,  ///< It refuses the document, and names the section.
};

class SectionWriter {
 public:
  explicit SectionWriter(Writer& out) : out_(out) {}

  void operator()(std::string_view name, Need need, const auto&... values) {
    write(name, need, [&](Writer& out) { out(values...); });
  }

  /// For a section that is left out when it has nothing to say, and so holds up no older reader.
  void when(bool present, std::string_view name, Need need, const auto&... values) {
    if (present) (*this)(name, need, values...);
  }

  /// For a section that is a list of sections itself. There may be several of one name.
  void nest(std::string_view name, Need need, const std::function<void(SectionWriter&)>& list);

 private:
  void write(std::string_view name, Need need, const std::function<void(Writer&)>& fill);

  Writer& out_;
  std::string chunk_;
};

/// Stands at one section, and reads it into the values of the call that has its name.
class SectionReader {
 public:
  SectionReader(std::string_view name, Reader& in) : name_(name), in_(in) {}

  void operator()(std::string_view name, Need /*need*/, auto&&... values) {
    if (name != name_) return;
    in_(values...);
    known_ = true;
  }

  void when(bool /*present*/, std::string_view name, Need need, auto&&... values) {
    (*this)(name, need, values...);
  }

  /// The bytes of the section if it has this name, and else null. The caller must read them all.
  Reader* open(std::string_view name) {
    known_ |= name == name_;
    return name == name_ ? &in_ : nullptr;
  }

  /// Passes over what is left of the section, even if it is required.
  void skip() {
    in_.skip_to_end();
    known_ = true;
  }

  [[nodiscard]] bool known() const { return known_; }

 private:
  std::string_view name_;
  Reader& in_;
  bool known_ = false;
};

/// The name of the section that a document has for each model beside the default one.
inline constexpr std::string_view named_model_section = "named model";

void write_sections(Writer& out, const std::function<void(SectionWriter&)>& list);

/// Calls `list` for each section. Throws Damage, and TooNew for a required one that it left unread.
void read_sections(Reader& in, const std::function<void(SectionReader&)>& list);

/// An array that is stored with its count, so that a release can lengthen it. Elements that the
/// file lacks keep their value, and those that the reader has no place for are skipped.
template <class Array>
struct Counted {
  Array& elements;
};
template <class Array>
Counted(Array&) -> Counted<Array>;

template <class Array>
void transfer(Writer& out, const Counted<Array>& array) {
  out(std::span(array.elements.data(), array.elements.size()));
}

template <class Array>
void transfer(Reader& in, const Counted<Array>& array) {
  const auto stored = in.take<std::vector<typename Array::value_type>>();
  std::copy_n(stored.begin(), std::min(stored.size(), array.elements.size()),
              array.elements.begin());
}

}  // namespace clickodds
