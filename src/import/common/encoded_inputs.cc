#include "import/common/encoded_inputs.h"

#include <algorithm>

#include "import/common/attempt.h"
#include "import/common/decoding.h"
#include "import/common/input_shapes.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry {
namespace {

/// An image in base64, in a record, takes three.
constexpr int kMostEncodings = 4;
constexpr size_t kMostNamesInNote = 8;

bool holds_strings(const PlannedInput& input) { return input.type == DType::kString; }

Plan with_all_inputs(Plan plan) {
  plan.inputs = chain(std::move(plan.inputs), std::exchange(plan.spare_inputs, {}));
  return plan;
}

bool is_same_part(const DecodedPart& one, const DecodedPart& other) {
  const auto is_same_size = [](const auto& x, const auto& y) {
    return x->number == y->number && x->symbol == y->symbol;
  };
  return one.role == other.role && one.feature == other.feature && one.type == other.type &&
         one.meaning == other.meaning && std::ranges::equal(one.sizes, other.sizes, is_same_size);
}

/// Adds what a further decoder asks of the same input. False if the two disagree.
bool merge_request(EncodedInput& all, const EncodedInput& request) {
  if (all.format != request.format) return false;
  std::multimap<std::string, DecodedPart> known;
  for (const DecodedPart& part : all.parts) known.emplace(part.feature, part);
  for (const DecodedPart& part : request.parts) {
    const auto [first, end] = known.equal_range(part.feature);
    if (first == end) {
      all.parts.push_back(part);
    } else if (std::none_of(first, end,
                            [&](const auto& x) { return is_same_part(x.second, part); })) {
      return false;
    }
  }
  return true;
}

std::string untaken(std::string name, std::set<std::string>& taken) {
  while (!taken.insert(name).second) name += "_";
  return name;
}

class Opener {
 public:
  explicit Opener(Plan plan) : plan_(std::move(plan)) {
    for (const PlannedInput& input : with_all_inputs(plan_).inputs) {
      names_.insert(input.name);
      for (const auto& size : input.sizes.value_or(SizeSpecs())) {
        if (size) symbols_.insert(size->symbol);
      }
    }
  }

  /// Inputs of strings whose rank is unknown are taken to have this one.
  Plan run(const Source& source, const Options& options, int64_t rank) && {
    for (int round = 0; round < kMostEncodings; ++round) {
      Plan probe = with_all_inputs(plan_);
      for (PlannedInput& input : probe.inputs) {
        if (holds_strings(input) && !input.sizes) input.sizes = SizeSpecs(rank);
      }
      Attempt attempt(source, options, probe);
      const size_t before = plan_.encoded_inputs.size();
      for (const PlannedInput& input : probe.inputs) open_if_decoded(input, attempt.undecoded());
      if (plan_.encoded_inputs.size() == before) break;
    }
    return std::move(plan_);
  }

 private:
  void open_if_decoded(const PlannedInput& input, const std::vector<EncodedInput>& requests) {
    std::optional<EncodedInput> all;
    for (const EncodedInput& request : requests) {
      if (request.name != input.name) continue;
      if (!all) all = request;
      if (!merge_request(*all, request)) return;
    }
    if (all && !all->parts.empty()) open(input, std::move(*all));
  }

  void open(const PlannedInput& input, EncodedInput encoded) {
    encoded.tensor = input.tensor;
    encoded.rank = std::ssize(*input.sizes);
    names_.erase(input.name);
    SizeSpecs batch = *input.sizes;
    for (int64_t axis = 0; axis < encoded.rank; ++axis) {
      if (batch[axis]) continue;
      batch[axis] = SizeSpec{1, untaken(conventional_axis_name(axis, encoded.rank), symbols_)};
    }
    std::vector<PlannedInput> parts;
    std::map<std::pair<std::string, std::string>, std::string> own_symbols;
    for (DecodedPart& part : encoded.parts) {
      part.tensor = tensor_of_part(input.tensor, part);
      SizeSpecs sizes = part.sizes;
      for (std::optional<SizeSpec>& size : sizes) {
        if (size->symbol.empty()) continue;
        std::string& symbol = own_symbols[{part.feature, size->symbol}];
        const std::string prefix = part.feature.empty() ? "" : identifier_for(part.feature) + "_";
        if (symbol.empty()) symbol = untaken(prefix + size->symbol, symbols_);
        size->symbol = symbol;
      }
      std::string name = part.feature.empty() ? input.name : part.feature;
      if (part.feature.empty() && name.ends_with(":0")) name.resize(name.size() - 2);
      (part.is_incidental ? plan_.spare_inputs : parts)
          .push_back(
              {untaken(name + part.suffix, names_), part.tensor, part.type, chain(batch, sizes)});
    }
    const auto is_it = [&](const PlannedInput& each) { return each.tensor == input.tensor; };
    plan_.inputs.insert(std::ranges::find_if(plan_.inputs, is_it), parts.begin(), parts.end());
    std::erase_if(plan_.inputs, is_it);
    std::erase_if(plan_.spare_inputs, is_it);
    plan_.encoded_inputs.push_back(std::move(encoded));
  }

  Plan plan_;
  std::set<std::string> names_;
  std::set<std::string> symbols_;
};

bool reads_no_bytes(const Plan& opened, const Source& source, const Options& options) {
  const Plan probe = with_all_inputs(opened);
  Report report;
  Cuts cuts;
  Graph graph = Attempt(source, options, probe).finish(report, cuts);
  return remove_stand_ins(graph);
}

}  // namespace

void start_behind_decoders(Plan& plan, const Source& source, const Options& options) {
  std::vector<PlannedInput> strings = with_all_inputs(plan).inputs;
  std::erase_if(strings, std::not_fn(holds_strings));
  if (strings.empty()) return;
  const Options plain{.unroll = options.unroll, .allow_extensions = options.allow_extensions};
  Plan opened = Opener(plan).run(source, plain, /*rank=*/1);
  if (std::ranges::any_of(strings, [](const PlannedInput& input) { return !input.sizes; })) {
    Plan as_scalars = Opener(plan).run(source, plain, /*rank=*/0);
    if (as_scalars.encoded_inputs.size() > opened.encoded_inputs.size()) opened = as_scalars;
  }
  if (!opened.encoded_inputs.empty() && reads_no_bytes(opened, source, plain)) plan = opened;
}

std::vector<std::string> notes_on_decoding(const Plan& plan) {
  std::vector<std::string> notes;
  std::map<std::string, const DecodedPart*> parts;
  for (const EncodedInput& encoded : plan.encoded_inputs) {
    for (const DecodedPart& part : encoded.parts) parts[part.tensor] = &part;
    if (parts.contains(encoded.tensor)) continue;
    std::vector<std::string> names;
    for (const PlannedInput& input : plan.inputs) {
      if (input.tensor.starts_with(encoded.tensor + "#")) names.push_back("'" + input.name + "'");
    }
    notes.push_back(fmt::format(
        "the model takes {} as '{}', but the result starts behind their decoding: feed {}",
        encoded.format, encoded.name, join_some(names, kMostNamesInNote)));
  }
  std::map<std::string, std::vector<std::string>> by_meaning;
  for (const PlannedInput& input : plan.inputs) {
    const auto part = parts.find(input.tensor);
    if (part == parts.end() || part->second->meaning.empty()) continue;
    by_meaning[part->second->meaning].push_back("'" + input.name + "'");
  }
  for (const auto& [meaning, names] : by_meaning) notes.push_back(join(names) + ": " + meaning);
  return notes;
}

}  // namespace tensorferry
