#include "proto/datasets/csv.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "proto/datasets/words.hpp"

namespace clickodds {

/// Whether the first two characters of text within quotes stand for the second.
bool CsvSplitter::starts_with_escape(std::string_view text) const {
  return text.starts_with(R"("")") ||
         (escape_ == Escape::backslash && (text.starts_with(R"(\")") || text.starts_with(R"(\\)")));
}

/// Where the quoted cell at the start of `text` has its closing quote.
std::size_t CsvSplitter::closing_quote(std::string_view text) const {
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] != '"' && text[i] != '\\') continue;
    if (starts_with_escape(text.substr(i))) {
      ++i;
    } else if (text[i] == '"') {
      return i;
    }
  }
  return text.npos;
}

CsvSplitter::Outcome CsvSplitter::split(std::string_view record) {
  if (escape_ == Escape::unquoted) {
    split_unquoted(record);
    return Outcome::whole;
  }
  if (delimiter_ == hive_delimiter || record.find('"') == record.npos) {
    split_plainly(record);
    return Outcome::whole;
  }
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(record.size());  // So that it never moves under the cells.
  for (std::string_view rest = record;;) {
    std::size_t end = rest.find(delimiter_);
    std::string_view cell = trimmed(rest.substr(0, end));
    if (cell.starts_with('"')) {
      rest.remove_prefix(cell.data() - rest.data());
      const std::size_t quote = closing_quote(rest);
      if (quote == rest.npos) return Outcome::open_quote;
      cell = unescape(rest.substr(1, quote - 1));
      rest.remove_prefix(quote + 1);
      end = rest.find(delimiter_);
      if (!trimmed(rest.substr(0, end)).empty()) return Outcome::text_after_quote;
    }
    cells_.push_back(cell);
    if (end == rest.npos) return Outcome::whole;
    rest.remove_prefix(end + 1);
  }
}

void CsvSplitter::split_plainly(std::string_view record) {
  cells_.clear();
  for (const char* cell = record.begin();;) {
    const char* const end = std::find(cell, record.end(), delimiter_);  // Cells are short.
    cells_.push_back(trimmed({cell, end}));
    if (end == record.end()) break;
    cell = end + 1;
  }
  if (delimiter_ == hive_delimiter) {
    std::ranges::replace(cells_, std::string_view("\\N"), std::string_view());
  }
}

void CsvSplitter::split_unquoted(std::string_view record) {
  cells_.clear();
  unescaped_.clear();
  unescaped_.reserve(record.size());  // So that it never moves under the cells.
  for (std::size_t i = 0, start = 0; i <= record.size(); ++i) {
    if (i == record.size() || record[i] == delimiter_) {
      cells_.push_back(trimmed(std::string_view(unescaped_).substr(start)));
      start = unescaped_.size();
      continue;
    }
    // \N is how a NULL is written, and stays as it is in rows without escapes too.
    if (record[i] == '\\' && i + 1 < record.size() && record[i + 1] != 'N') ++i;
    unescaped_ += record[i];
  }
}

/// Undoes escapes, and makes a line break the same whichever system saved it.
std::string_view CsvSplitter::unescape(std::string_view quoted) {
  const auto may_change = [](char c) { return c == '"' || c == '\r' || c == '\\'; };
  if (std::ranges::none_of(quoted, may_change)) return quoted;
  const std::size_t start = unescaped_.size();
  for (std::size_t i = 0; i < quoted.size(); ++i) {
    if (starts_with_escape(quoted.substr(i)) || quoted.substr(i).starts_with("\r\n")) ++i;
    unescaped_ += quoted[i];
  }
  return std::string_view(unescaped_).substr(start);
}

void append_csv_cell(std::string& out, std::string_view text) {
  const bool quoted = text != trimmed(text) || text.find_first_of(",\"\r\n") != text.npos;
  if (quoted) out += '"';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

void append_csv_text(std::string& out, std::string_view text) {
  const std::string_view visible = trimmed(text);
  const bool risky = !text.empty() && (static_cast<unsigned char>(text[0]) < ' ' ||
                                       visible.find_first_of("=+-@'") == 0);
  const bool number = text.starts_with('-') && std::isfinite(parse_number(text).value_or(NAN));
  const bool quoted = visible != text || text.find_first_of(",;\t\"\r\n") != text.npos;
  if (quoted) out += '"';
  if (risky && !number) out += '\'';
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  if (quoted) out += '"';
}

}  // namespace clickodds
