#include "import/common/import.h"

#include <algorithm>

#include "ir/short_sizes.h"

namespace tensorferry {
namespace {

constexpr int kDeepestCall = 100;
constexpr int64_t kMostRepeats = 500'000;

Operand failed_operand(const Failure& failure) {
  Operand operand;
  operand.failure = &failure;
  return operand;
}

bool is_handle(const Operand& operand) {
  return operand.kind == Operand::Kind::kResource || operand.kind == Operand::Kind::kReference;
}

}  // namespace

void Import::count(const void* node, const Origin& origin, const std::string& path, size_t operands,
                   int cost) {
  if (counted_.try_emplace(node).second) {
    ++op_counts_[origin.op];
    return;
  }
  // A node with a long path or many operands costs as much as several.
  constexpr size_t kUsualPath = 256;
  constexpr size_t kUsualOperands = 8;
  repeats_ += cost * (1 + path.size() / kUsualPath) * (1 + operands / kUsualOperands);
  if (repeats_ <= kMostRepeats) return;
  stop_at_limit(origin.op, origin.name,
                fmt::format("with its calls and loops inlined, the model grows by more than {} ops",
                            kMostRepeats),
                "use a loop for what repeats, leave --unroll out, or convert the model in parts");
}

Operands Import::run_node(const NodeRun& node, Operands operands,
                          const std::vector<std::string>& names,
                          const std::function<Operands(const Operands&)>& translate) {
  builder_.set_origin(std::make_shared<Origin>(node.origin));
  const Guess guess = guess_behind(operands);
  Failure failure;
  try {
    if (const auto reason = withheld_.find(node.origin.name); reason != withheld_.end()) {
      throw Refusal(reason->second);
    }
    for (size_t i = node.writes ? 1 : 0; i < operands.size(); ++i) {
      if (operands[i].kind == Operand::Kind::kReference) operands[i] = read(operands[i]);
    }
    // What rests on several guesses tells nothing of any one of them.
    if (node.forwards_failures ||
        (guess.input != Guess::kSeveral && std::ranges::none_of(operands, &Operand::failed))) {
      Operands results = translate(operands);
      for (Operand& result : results) {
        if (!node.forwards_failures || result.failed()) result.rest_on(guess);
      }
      return results;
    }
  } catch (const Refusal& refusal) {
    failure.refusal = refusal;
  } catch (const InheritedFailure& inherited) {
    failure.causes = inherited.causes;
  }
  failure.origin = node.origin;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].failed()) failure.causes.push_back(operands[i]);
    if (operands[i].kind == Operand::Kind::kTensor && !operands[i].tensor().constant()) {
      failure.sound_inputs.push_back(names[i]);
    }
  }
  Operand failed = failed_operand(failures_.emplace_back(std::move(failure)));
  failed.rest_on(guess);
  for (const Operand& operand : operands) {
    if (node.writes && is_handle(operand)) write(operand, failed);
  }
  return {failed};
}

void Import::finish_node(const std::string& path, Operands& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    for (Value& part : results[i].parts) part = with_short_sizes(builder_, part);
    if (!results[i].failed()) record(fmt::format("{}:{}", path, i), results[i]);
  }
}

Operand Import::use(const std::string& tensor, Operand operand,
                    const std::function<ElementType()>& declared) {
  if (const Operand* given = fed(tensor)) operand = *given;
  // A model cannot be cut inside a branch or a loop, so a failure is named once it is out.
  if (operand.failed() && operand.name.empty() && builder_.depth() == 0) {
    operand.name = tensor;
    const ElementType type = declared();
    if (type == DType::kString) operand.content = Operand::Content::kStrings;
    if (type.is_handle()) operand.content = Operand::Content::kHandle;
  }
  record(tensor, operand);
  return operand;
}

Nesting Import::enter_call() {
  require(call_depth_ < kDeepestCall, "functions call each other more than {} deep", kDeepestCall);
  return Nesting(call_depth_);
}

void Import::record(const std::string& tensor, const Operand& operand) {
  if (builder_.depth() == 0) tensors_[tensor] = operand;
}

void Import::feed(const std::string& tensor, Operand operand) {
  feeds_[tensor] = std::move(operand);
}

const Operand* Import::fed(const std::string& tensor) const {
  const auto found = feeds_.find(tensor);
  return found == feeds_.end() ? nullptr : &found->second;
}

Operand Import::computed(const std::string& tensor) {
  const auto [found, is_absent] = tensors_.try_emplace(tensor);
  if (is_absent) {
    found->second = fail({"(output)", tensor}, Refusal("the function does not compute it"));
  }
  return found->second;
}

Operand Import::read(const Operand& handle) const {
  if (handle.failed()) throw InheritedFailure{{handle}};
  require(is_handle(handle), "an operand is not a variable or a table");
  const auto found = state_.find(handle.name);
  if (found == state_.end()) {
    throw Refusal(
        fmt::format("'{}' has no saved value", handle.name),
        "give the SavedModel with its variables folder, the checkpoint, or a frozen graph");
  }
  return found->second;
}

void Import::write(const Operand& handle, Operand content) {
  if (handle.failed()) throw InheritedFailure{{handle}};
  require(is_handle(handle), "an operand is not a variable or a table");
  state_.insert_or_assign(handle.name, std::move(content));
}

Operand Import::fail(const Origin& origin, const Refusal& refusal) {
  return failed_operand(failures_.emplace_back(Failure{origin, refusal}));
}

Operand Import::inherit(Operands causes) {
  return failed_operand(failures_.emplace_back(Failure{.causes = std::move(causes)}));
}

void Import::note(const std::string& text) {
  if (noted_.insert(text).second) notes_.push_back(text);
}

void Import::forget_notes() {
  notes_.clear();
  noted_.clear();
}

void Import::forget_nodes() {
  tensors_ = {};
  counted_ = {};
  op_counts_.clear();
}

}  // namespace tensorferry
