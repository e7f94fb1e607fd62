#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace clickodds {

/// Splits a record into cells as RFC 4180 has it, except that the space around a cell is dropped
/// and a quote that does not open a cell is text.
class CsvSplitter {
 public:
  enum class Outcome : std::uint8_t { whole, open_quote, text_after_quote };

  enum class Escape : std::uint8_t {
    doubling,   ///< Of a quote within quotes. `backslash` understands it too.
    backslash,  ///< Before a quote within quotes.
    unquoted,   ///< There are no quotes, and a backslash makes text of any next character.
  };

  /// Hive's files have this between cells, no quoting, and \N for an empty cell.
  static constexpr char hive_delimiter = '\1';

  explicit CsvSplitter(char delimiter, Escape escape = Escape::doubling)
      : delimiter_(delimiter), escape_(escape) {}

  Outcome split(std::string_view record);
  /// Takes every quote for text, as most writers of tab-separated files mean it.
  void split_plainly(std::string_view record);

  /// They expire at the next split, or with the record.
  [[nodiscard]] std::span<const std::string_view> cells() const { return cells_; }
  [[nodiscard]] char delimiter() const { return delimiter_; }

 private:
  [[nodiscard]] bool starts_with_escape(std::string_view text) const;
  [[nodiscard]] std::size_t closing_quote(std::string_view text) const;
  void split_unquoted(std::string_view record);
  std::string_view unescape(std::string_view quoted);

  char delimiter_;
  Escape escape_;
  std::vector<std::string_view> cells_;
  std::string unescaped_;
};

/// Appends a cell that reads back as exactly this text.
void append_csv_cell(std::string& out, std::string_view text);

/// Appends a cell that a spreadsheet will show as this text and never run as a formula: one that
/// starts with = + - @ ' or a control character gets a ' in front, unless it is a plain number.
void append_csv_text(std::string& out, std::string_view text);

}  // namespace clickodds
