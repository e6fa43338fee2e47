// The builder's own machinery: scopes, deduplication and symbols.
#include "ir/builder.h"

#include <unordered_map>

#include "ir/axes.h"
#include "ir/constants/fold.h"
#include "ir/families/quantization.h"
#include "ir/op_info.h"
#include "support/errors.h"
#include "support/flat_map.h"
#include "support/limits.h"

namespace tensorferry {
namespace {

constexpr size_t kHighestRank = 64;
// Protobuf readers stop at 100 nested messages, and an ONNX subgraph takes three.
constexpr size_t kDeepestRegion = 30;
constexpr size_t kSmallestBlock = 16;
constexpr size_t kLargestBlock = 512;
constexpr int64_t kMostStepsPerNode = 500'000;
constexpr int64_t kFoldingRoom = int64_t{1} << 28;

void check_rank(const Type& type) {
  require(type.shape.size() <= kHighestRank, "a rank is above {}", kHighestRank);
}

void check_types(const Node& node) {
  check_dtypes(node);
  for (const Type& type : node.types) {
    check_rank(type);
    for (const Dim size : type.shape) {
      if (always_lt(size, 0)) refuse("the shape {} has a negative size", to_string(type.shape));
    }
  }
}

}  // namespace

struct Builder::State {
  /// Nodes with the same op, operands and attributes are equal.
  struct ByContent {
    size_t operator()(const Node* node) const {
      size_t hash = mix(static_cast<size_t>(node->op), node->attrs.hash());
      for (const Value input : node->inputs) hash = mix(hash, ValueHash()(input));
      return hash;
    }
    bool operator()(const Node* one, const Node* other) const {
      return one->op == other->op && one->inputs == other->inputs && one->attrs == other->attrs;
    }
  };

  struct Scope {
    Region region;
    FlatMap<const Node*, std::monostate, ByContent, ByContent> nodes;
    std::unordered_map<Value, Dims, ValueHash> bound_symbols;
    /// How many elements of each mask are true.
    std::unordered_map<Value, Dim, ValueHash> counts;
  };

  Graph graph;
  std::vector<Scope> scopes = std::vector<Scope>(1);
  std::shared_ptr<const Origin> origin = std::make_shared<Origin>();
  uint32_t value_count = 0;
  int64_t steps_of_origin = 0;
  /// The bytes that folding may still compute. It grows with the model's own constants.
  int64_t folding_room = kFoldingRoom;
  int folding_depth = 0;

  Node& store(Builder& b, Node node) {
    node.origin = origin;
    node.builder = &b;
    node.first_value = value_count;
    value_count += std::max<size_t>(node.types.size(), 1);
    auto& blocks = graph.storage;
    if (blocks.empty() || blocks.back().size() == blocks.back().capacity()) {
      blocks.emplace_back().reserve(std::clamp<size_t>(value_count, kSmallestBlock, kLargestBlock));
    }
    return blocks.back().emplace_back(std::move(node));
  }

  void count_step() {
    if (++steps_of_origin <= kMostStepsPerNode) return;
    stop_at_limit(origin->op, origin->name,
                  fmt::format("it would become more than {} ops", kMostStepsPerNode),
                  "cut it away with --inputs or --outputs");
  }

  Value fold(Builder& b, const Node& node) {
    constexpr int64_t kFoldsPerConstant = 8;
    if (node.op == Op::kConstant && folding_depth == 0) {
      const int64_t bytes = node.as<ConstantAttrs>().value.byte_size();
      folding_room += kFoldsPerConstant * std::min(bytes, int64_t{1} << 36);
    }
    const Nesting folding(folding_depth);
    const Value folded = fold_node(b, node);
    const Tensor* tensor = folded ? folded.constant() : nullptr;
    // A recipe takes no memory yet, but joining can double what it gives.
    if (tensor == nullptr || (tensor->deferred_steps() > 0 && node.op != Op::kConcat))
      return folded;
    folding_room -= tensor->byte_size();
    if (folding_room >= 0) return folded;
    stop_at_limit(origin->op, origin->name,
                  fmt::format("the constants that the model computes take more than {} MB",
                              kFoldingRoom >> 20),
                  "compute them once beforehand, and save the model with the results");
  }
};

Builder::Builder(std::shared_ptr<SymbolTable> symbols) : state_(std::make_unique<State>()) {
  state_->graph.symbols = std::move(symbols);
}

Builder::~Builder() = default;

Value Builder::parameter(Type type) {
  const Node& node = state_->store(*this, {.types = {std::move(type)}});
  return state_->scopes.back().region.params.emplace_back(Value{&node});
}

Value Builder::add_input(Port port, Type type) {
  check_rank(type);
  state_->graph.inputs.push_back(std::move(port));
  return parameter(std::move(type));
}

void Builder::add_output(Port port, Value value) {
  state_->graph.outputs.push_back(std::move(port));
  state_->scopes.front().region.results.push_back(value);
}

Graph Builder::finish() {
  state_->graph.main = std::move(state_->scopes.front().region);
  prune(state_->graph);
  return std::move(state_->graph);
}

void Builder::set_origin(std::shared_ptr<const Origin> origin) {
  state_->origin = std::move(origin);
  state_->steps_of_origin = 0;
}

const std::shared_ptr<const Origin>& Builder::origin() const { return state_->origin; }

Value Builder::make(Op op, Values inputs, Attrs attrs) {
  return make_all(op, std::move(inputs), std::move(attrs)).front();
}

Values Builder::make_all(Op op, Values inputs, Attrs attrs) {
  state_->count_step();
  const OpInfo& info = info_of(op);
  Node node{.op = op, .inputs = std::move(inputs), .attrs = std::move(attrs)};
  for (const State::Scope& scope : state_->scopes) {
    const auto equal = scope.nodes.find(&node);
    if (equal != scope.nodes.end()) return equal->first->results();
  }
  check_signature(node);
  node.types = info.infer(node);
  check_types(node);
  if (info.simplify != nullptr) {
    if (const Value simpler = info.simplify(*this, node)) return {simpler};
  }
  if (const Value folded = state_->fold(*this, node)) return {folded};
  if (Values moved = move_integers(*this, node); !moved.empty()) return moved;
  Values results = append(std::move(node));
  // Two draws are two values, however alike they look.
  if (op != Op::kRandom) state_->scopes.back().nodes.try_emplace(results.front().node);
  return results;
}

Values Builder::append(Node node) {
  Node* added = &state_->store(*this, std::move(node));
  state_->scopes.back().region.nodes.push_back(added);
  return added->results();
}

Region Builder::region(const Types& params, const Body& body) {
  require(depth() < kDeepestRegion, "branches and loops nest more than {} deep", kDeepestRegion);
  const auto origin = state_->origin;
  state_->scopes.emplace_back();
  Values values;
  for (const Type& type : params) values.push_back(parameter(type));
  try {
    values = body(values);
  } catch (...) {
    state_->scopes.pop_back();
    throw;
  }
  Region built = std::move(state_->scopes.back().region);
  built.results = std::move(values);
  state_->scopes.pop_back();
  state_->origin = origin;
  return built;
}

size_t Builder::depth() const { return state_->scopes.size() - 1; }

Dim Builder::fresh_size(int64_t most) { return state_->graph.symbols->fresh("n", {0, most}); }

Value Builder::nonzero(Value mask) {
  // Within a scope, one mask has one count, so what it selects twice has one size.
  const auto [count, is_new] = state_->scopes.back().counts.try_emplace(mask);
  if (is_new) count->second = fresh_size(mask.size().bounds().upper);
  return make(Op::kNonZero, {mask}, CountAttrs{.count = count->second});
}

Dim Builder::opaque_size(Dim size) {
  return size.is_constant() ? size : bind(vector({size}), {0, size.bounds().upper}).front();
}

Dims Builder::dims_of(Value integers, Bounds bounds) {
  require(is_integer(integers.dtype()), "expected integers, got {}", name_of(integers.dtype()));
  if (const Tensor* tensor = integers.constant()) return to_dims(tensor->ints());
  if (const auto known = known_dims(integers)) return *known;
  if (!is_static(integers.shape()) || integers.size().value() > kMostKnownDims) {
    throw Refusal(fmt::format("needs a short list of sizes or axes of known length, but has {}",
                              to_string(integers.type())),
                  "give the inputs fixed sizes with --shape");
  }
  // A list that is only partly computed keeps the parts that are known.
  const auto keeps_elements = [](Value x) {
    return (x.is(Op::kReshape) || x.is(Op::kCast)) && is_index(x.dtype()) &&
           is_index(x.input(0).dtype()) && is_static(x.input(0).shape());
  };
  Value source = integers;
  while (keeps_elements(source)) source = source.input(0);
  if (source != integers) return dims_of(source, bounds);
  // Each part is shorter than the whole, which bounds the depth.
  if (integers.is(Op::kConcat) && integers.as<AxisAttrs>().axis == 0) {
    Dims elements;
    for (const Value piece : integers.node->inputs) {
      elements = chain(elements, dims_of(piece, bounds));
    }
    return elements;
  }
  return bind(integers, bounds);
}

Dims Builder::bind(Value integers, Bounds bounds) {
  for (const State::Scope& scope : state_->scopes) {
    const auto bound = scope.bound_symbols.find(integers);
    if (bound != scope.bound_symbols.end() && always_le(bounds.lower, bound->second.front())) {
      return bound->second;
    }
  }
  Dims symbols(integers.size().value());
  if (symbols.empty()) return symbols;
  for (Dim& symbol : symbols) symbol = state_->graph.symbols->fresh("n", bounds);
  make(Op::kBind, {cast(integers, DType::kI64)}, BindAttrs{.symbols = symbols});
  return state_->scopes.back().bound_symbols[integers] = symbols;
}

}  // namespace tensorferry
