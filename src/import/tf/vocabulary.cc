#include "import/tf/vocabulary.h"

#include <algorithm>
#include <filesystem>

#include "import/tf/importer.h"
#include "support/checked.h"
#include "support/files.h"
#include "support/links.h"
#include "support/os/reals.h"
#include "support/paths.h"
#include "support/text.h"

namespace tensorferry::tf {
namespace {

namespace fs = std::filesystem;
using Lines = std::vector<std::string>;

constexpr int64_t kWholeLine = -2;
constexpr int64_t kLineNumber = -1;

std::string locate_asset(Importer& importer, const std::string& name) {
  const Model& model = importer.model();
  require(!model.files.empty(), "a model of this format cannot have a vocabulary file");
  const auto missing = [&](const fs::path& place) {
    return Refusal(fmt::format("its vocabulary '{}' is not a file in the model's folder", name),
                   fmt::format("copy it to '{}'{}", place.string(),
                               is_present(place) ? ", in place of the link" : ""));
  };
  if (std::ranges::count(model.assets, name, &Asset::path) > 0) {
    if (!is_file(name)) throw missing(name);
    return name;
  }
  // A frozen graph keeps the path that the file had where the model was trained. It may lie in any
  // folder, such as the user's home, so that folder's hidden files are not taken for its own.
  const fs::path graph_file = model.files.front();
  const fs::path folder = graph_file.parent_path();
  const fs::path beside = folder / fs::path(name).filename();
  require(!is_hidden(beside.filename()), "its vocabulary '{}' is a hidden file", name);
  for (const fs::path& path : {folder / name, beside}) {
    if (!is_file(path) || !is_stored_with(graph_file, path) ||
        is_hidden(resolved(path.parent_path()).lexically_relative(resolved(folder)))) {
      continue;
    }
    importer.import().note(
        fmt::format("the vocabulary '{}' is read from '{}'", name, path.string()));
    return path.string();
  }
  throw missing(beside);
}

Lines read_lines(const std::string& path, int64_t count) {
  std::string text(map_file(path).view());
  std::erase(text, '\r');
  std::vector<std::string_view> lines = split(text, '\n');
  if (!lines.empty() && lines.back().empty()) lines.pop_back();
  require(count <= std::ssize(lines), "'{}' has {} lines, not {}", path, lines.size(), count);
  if (count >= 0) lines.resize(count);
  if (const auto empty = std::ranges::find(lines, ""); empty != lines.end()) {
    throw Refusal(fmt::format("'{}' has an empty line, which TensorFlow rejects too", path),
                  fmt::format("delete line {}", empty - lines.begin() + 1));
  }
  return {lines.begin(), lines.end()};
}

std::optional<double> real_in_field(std::string_view text) {
  double value = 0;
  return os::parse_real(text, value) == std::errc() ? std::optional(value) : std::nullopt;
}

template <typename Number>
std::vector<Number> parse_numbers(const Lines& fields,
                                  std::optional<Number> (*parse)(std::string_view)) {
  std::vector<Number> numbers;
  for (const std::string& field : fields) {
    std::string_view text = trim(field);
    if (text.starts_with('+')) text.remove_prefix(1);
    const std::optional<Number> number = parse(text);
    require(number.has_value(), "line {} of its vocabulary lacks a number of the table's type",
            numbers.size() + 1);
    numbers.push_back(*number);
  }
  return numbers;
}

Tensor read_column(const SourceNode& node, const Lines& lines, int64_t column, DType dtype) {
  const std::string delimiter = node.text("delimiter", "\t");
  require(delimiter.size() == 1, "the delimiter is not one character");
  Lines fields;
  for (const std::string& line : lines) {
    if (column == kWholeLine) {
      fields.push_back(line);
    } else if (column == kLineNumber) {
      fields.push_back(std::to_string(checked_add(std::ssize(fields), node.integer("offset", 0))));
    } else {
      const auto cells = split(line, delimiter.front());
      require(0 <= column && column < std::ssize(cells),
              "line {} of its vocabulary has no column {}", fields.size() + 1, column);
      fields.emplace_back(cells[column]);
    }
  }
  const Ints shape{std::ssize(fields)};
  if (dtype == DType::kString) return Tensor::of_strings(shape, std::move(fields));
  return is_float(dtype) ? Tensor::of_reals(dtype, shape, parse_numbers(fields, real_in_field))
                         : Tensor::of_ints(dtype, shape, parse_numbers(fields, parse_integer));
}

}  // namespace

std::pair<Tensor, Tensor> read_vocabulary(const SourceNode& node, DType keys, DType values) {
  const Tensor& name = node.constant(1);
  require(name.dtype() == DType::kString && name.size() == 1, "the file name is not one string");
  const Lines lines = read_lines(locate_asset(node.importer(), name.strings().front()),
                                 node.integer("vocab_size", -1));
  return {read_column(node, lines, node.integer("key_index"), keys),
          read_column(node, lines, node.integer("value_index"), values)};
}

}  // namespace tensorferry::tf
