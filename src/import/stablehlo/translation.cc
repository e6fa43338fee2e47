#include "import/stablehlo/translation.h"

#include <algorithm>

#include "formats/mlir/attributes.h"
#include "import/stablehlo/numbers.h"
#include "import/stablehlo/raising/raising.h"
#include "ir/axes.h"

namespace tensorferry::stablehlo {
namespace {

constexpr std::string_view kCustomCall = "stablehlo.custom_call";
constexpr std::string_view kComposite = "stablehlo.composite";
constexpr size_t kLongestKind = 100;

std::string text_in(const mlir::StoredOp& op, std::string_view attribute) {
  const auto* text = mlir::find_as<std::string>(op.attributes, attribute);
  return text != nullptr ? text->substr(0, kLongestKind) : "";
}

std::string kind_of(const mlir::StoredOp& op, const mlir::StoredModule& module) {
  if (op.name == kCustomCall) return "@" + text_in(op, "call_target_name");
  // The decomposition of a CHLO op also serves complex operands, which our translators do not.
  const auto is_complex = [&](mlir::ValueId x) { return module.values[x]->element.is_complex(); };
  if (op.name == kComposite && std::ranges::none_of(op.operands, is_complex)) {
    std::string name = text_in(op, "name");
    if (name.starts_with("chlo.") && registry().find(name) != nullptr) return name;
  }
  return std::string(op.name.substr(0, kLongestKind));
}

/// The attributes that say which op a custom call or a composite is, or how XLA passes its buffers.
std::vector<std::string_view> envelope_of(const mlir::StoredOp& op) {
  if (op.name == kComposite) return {"name", "decomposition", "version"};
  if (op.name != kCustomCall) return {};
  return {"call_target_name", "api_version",    "has_side_effect",       "operand_layouts",
          "result_layouts",   "result_tilings", "output_operand_aliases"};
}

/// A custom call with open sizes ends in operands that only tell the shapes of its results.
Operation without_shape_operands(const Operation& op) {
  if (op.stored().name != kCustomCall) return op;
  const Ints kept = other_axes(op.integers("indices_of_shape_operands"), op.input_count());
  return op.on(pick(op.operands(), kept));
}

Refusal refusal_of_unknown(std::string_view kind) {
  for (const std::string_view part : {".all_", ".collective_", ".reduce_scatter", ".cross-replica",
                                      ".partition_id", ".replica_id", "@SPMD"}) {
    if (kind.find(part) == kind.npos) continue;
    return Refusal("it works across devices, and a converted model runs on one",
                   "export the function without pmap or shard_map");
  }
  for (const std::string_view part : {".send", ".recv", ".infeed", ".outfeed", "_callback"}) {
    if (kind.find(part) == kind.npos) continue;
    return Refusal("it talks to the host while the model runs",
                   "export the function without callbacks and debug printing");
  }
  return Refusal(kind.starts_with('@') ? "this custom call is not supported"
                                       : "this op is not supported");
}

/// All operands of an elementwise op have one shape, but for some scalars. If they do not look so,
/// one that is not compact has the sizes that the IR has worked out itself.
Dims elementwise_shape(const Operation& op, const Broadcasts& broadcasts) {
  Dims shape;
  for (size_t i = 0; i < broadcasts.size(); ++i) {
    const Dims& own = broadcasts[i] ? *broadcasts[i] : op.operands()[i].any_part().shape();
    if (!own.empty() && !broadcasts[i]) return own;
    if (shape.empty()) shape = own;
  }
  return shape;
}

/// Whether an operand that is not compact has made the result as large as it is to be.
bool is_filled_out(const Operation& op, const Broadcasts& broadcasts, Value result) {
  for (size_t i = 0; i < broadcasts.size(); ++i) {
    const Dims& own = op.operands()[i].any_part().shape();
    if (broadcasts[i] || own.empty()) continue;
    const auto covers = [](Dim size, Dim wanted) { return size != 1 || wanted == 1; };
    return std::ranges::equal(result.shape(), own, covers);
  }
  return false;
}

/// Leading axes of size 1 would keep passes from seeing a scalar, or a number for each channel.
Value trimmed(Builder& b, Value x) {
  const Ints long_ones = long_axes(x.shape());
  const int64_t first = long_ones.empty() ? x.rank() : long_ones.front();
  return x.constant() != nullptr ? b.reshape(x, part(x.shape(), first, x.rank())) : x;
}

/// `shape` with the fixed sizes that `type` declares. Refuses what `x` cannot be broadcast to.
Dims checked_broadcast(const Operand& x, Dims shape, const mlir::StoredType& type) {
  require(x.any_part().dtype() == type.element.dtype() && x.type() == type.element,
          "its result is not of the declared type {}", type.element.name);
  const Ints declared = type.shape.value_or(Ints(shape.size(), -1));
  const Dims sizes = left_padded(x.any_part().shape(), std::ssize(shape));
  bool fits = declared.size() == shape.size() && sizes.size() == shape.size();
  for (size_t axis = 0; fits && axis < shape.size(); ++axis) {
    const Dim size = declared[axis] >= 0 ? declared[axis] : shape[axis];
    fits = !always_lt(size, 0) && !never_equal(size, shape[axis]) &&
           !(never_equal(sizes[axis], 1) && never_equal(sizes[axis], size));
    shape[axis] = size;
  }
  if (!fits) refuse("{} cannot be broadcast as declared", to_string(x.any_part().shape()));
  return shape;
}

/// Whether the builder follows the elements of such a tensor, as it does for a list of sizes.
bool is_short_list(const Operand& x, const Dims& shape) {
  constexpr int64_t kLongestShape = 8;
  return is_index(x.any_part().dtype()) && shape.size() == 1 && always_le(shape[0], kLongestShape);
}

}  // namespace

Translation::Translation(const mlir::StoredOp& op, const mlir::StoredModule& module, bool maps)
    : kind_(kind_of(op, module)), entry_(registry().find(kind_)), maps_(maps) {
  if (entry_ == nullptr || !entry_->traits.elementwise || op.results.size() != 1) return;
  // A bitcast between widths is not: it adds an axis, or takes one.
  const auto rank_of = [&](mlir::ValueId x) {
    return module.values[x]->shape.value_or(Ints()).size();
  };
  is_elementwise_ = kind_ != "stablehlo.bitcast_convert" ||
                    (op.operands.size() == 1 && rank_of(op.operands[0]) == rank_of(op.results[0]));
}

bool Translation::takes_compact(size_t position) const {
  if (entry_ == nullptr || maps_) return false;
  return entry_->traits.broadcast_shape != nullptr ? position == 0 : is_elementwise_;
}

Translation::Result Translation::run(const Operation& op, const Broadcasts& broadcasts) const {
  try {
    return run_unplaced(op, broadcasts);
  } catch (const Refusal& refusal) {
    const auto& [name, file, line] = op.stored().location;
    if (file.empty()) throw;
    const std::string_view end = file.substr(file.size() - std::min(file.size(), kLongestKind));
    throw Refusal(fmt::format("{} (from {}:{})", refusal.what(),
                              end.substr(end.find_last_of("/\\") + 1), line),
                  refusal.advice());
  }
}

Operands Translation::translate(const Operation& whole) const {
  const Operation op = without_shape_operands(whole);
  Builder& b = op.import().builder();
  const auto on_reals = [&](Operands reals) {
    return entry_->translate(b, op.on(std::move(reals)));
  };
  Operands results = entry_->traits.partwise && any_is_complex(op.operands())
                         ? for_each_part(op.operands(), on_reals)
                         : entry_->translate(b, op);
  op.require_all_read(chain(entry_->traits.harmless, envelope_of(op.stored())));
  require(std::ssize(results) == op.result_count(), "it has {} results, but declares {}",
          results.size(), op.result_count());
  if (results.size() == 1 && results[0].kind == Operand::Kind::kTensor) {
    results[0].parts = {raised(b, results[0].tensor())};
  }
  return results;
}

Translation::Result Translation::run_unplaced(const Operation& op,
                                              const Broadcasts& broadcasts) const {
  if (entry_ == nullptr) throw refusal_of_unknown(kind_);
  const OpTraits& traits = entry_->traits;
  if (maps_) {
    require(is_elementwise_ || kind_ == "func.call", "it is not elementwise, as it must be here");
    return {translate(op)};
  }
  Builder& b = op.import().builder();
  Operands results = translate(op);
  if (traits.broadcast_shape != nullptr || is_elementwise_) {
    Operand& result = results.front();
    const Dims shape = checked_broadcast(
        result,
        traits.broadcast_shape ? traits.broadcast_shape(op) : elementwise_shape(op, broadcasts),
        op.result_type());
    const bool is_whole = !traits.broadcast_shape && is_filled_out(op, broadcasts, result.parts[0]);
    const bool stays_compact = !is_whole && !op.result_type().quantization &&
                               result.parts[0].shape() != shape && !is_short_list(result, shape);
    for (Value& part : result.parts) {
      if (stays_compact) {
        part = trimmed(b, part);
      } else if (part.shape() != shape) {
        part = is_whole ? b.assume(part, shape) : b.broadcast_to(part, shape);
      }
    }
    if (stays_compact) return {results, shape};
  }
  for (int64_t i = 0; i < op.result_count(); ++i) {
    const mlir::StoredType& type = op.result_type(i);
    results[i] = conformed(b, stored_to_held(b, held_to_stored(b, results[i], type), type), type);
  }
  return {results};
}

}  // namespace tensorferry::stablehlo
