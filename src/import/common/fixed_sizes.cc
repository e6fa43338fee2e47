#include "import/common/fixed_sizes.h"

#include <algorithm>

#include "support/errors.h"
#include "support/text.h"

namespace tensorferry {
namespace {

bool is_open(const std::optional<SizeSpec>& size) { return !size->symbol.empty(); }

bool has_open_size(const PlannedInput& input) {
  return input.sizes && std::ranges::any_of(*input.sizes, is_open);
}

/// Whether only first axes are open. That of a vector may be a length, unless a batch is beside it.
bool has_only_open_batch(const std::vector<PlannedInput*>& inputs) {
  const auto is_batch = [](const PlannedInput* input) {
    const SizeSpecs& sizes = *input->sizes;
    return sizes[0]->number == 1 && std::none_of(sizes.begin() + 1, sizes.end(), is_open);
  };
  const auto has_rows = [](const PlannedInput* input) { return input->sizes->size() > 1; };
  return std::ranges::all_of(inputs, is_batch) && std::ranges::any_of(inputs, has_rows);
}

std::string shape_flag(const PlannedInput* input) {
  const auto show = [](const std::optional<SizeSpec>& size) {
    if (!is_open(size)) return std::to_string(size->number);
    return size->number == 1 ? size->symbol : fmt::format("{}*{}", size->number, size->symbol);
  };
  return fmt::format("--shape {}={}", input->name, join_shown(*input->sizes, show, ","));
}

}  // namespace

void fix_open_sizes(Plan& plan, std::string_view runtime) {
  std::vector<PlannedInput*> open;
  std::vector<std::string> names;
  for (PlannedInput& input : plan.inputs) {
    if (!has_open_size(input)) continue;
    open.push_back(&input);
    names.push_back(input.name);
  }
  if (open.empty()) return;
  if (!has_only_open_batch(open)) {
    throw ConversionError(
        {{"(input)", fmt::format("{} takes no open sizes", runtime),
          fmt::format("pass {}, with a number for each name", join_shown(open, shape_flag, " ")),
          names}});
  }
  for (PlannedInput* input : open) input->sizes->front() = SizeSpec{1};
  plan.notes.push_back(
      fmt::format("{} takes no open sizes, so the batch is 1; --shape sets another", runtime));
}

}  // namespace tensorferry
