#include "import/stablehlo/operation.h"

#include <algorithm>

#include "formats/mlir/attributes.h"

namespace tensorferry::stablehlo {
namespace {

/// Null unless the op is a custom call or a composite whose settings are a dictionary.
const mlir::Attributes* backend_config(const mlir::StoredOp& op) {
  for (const std::string_view name :
       {"mhlo.backend_config", "backend_config", "composite_attributes"}) {
    if (const auto* config = mlir::find_as<mlir::Attributes>(op.attributes, name)) return config;
  }
  return nullptr;
}

/// MLIR lets any pass drop an attribute whose name has a dialect's prefix, such as a sharding.
bool is_annotation(std::string_view name) { return name.find('.') != std::string_view::npos; }

template <typename Content>
const Content& content_of(const mlir::Attribute& attribute, std::string_view name,
                          std::string_view kind) {
  const Content* content = attribute.as<Content>();
  if (const auto* unread = attribute.as<mlir::Unreadable>()) {
    refuse("its attribute '{}' is {}", name, unread->what);
  }
  require(content != nullptr, "its attribute '{}' is not {}", name, kind);
  return *content;
}

}  // namespace

Operation::Operation(Import& import, RegionRunner& runner, const mlir::StoredOp& op,
                     std::string path, Operands operands)
    : SourceOp(import, std::move(path), std::move(operands)),
      runner_(runner),
      op_(op),
      read_(std::make_shared<std::set<std::string, std::less<>>>()) {}

Operation Operation::on(Operands operands) const {
  Operation other = *this;
  other.set_operands(std::move(operands));
  return other;
}

const mlir::Attribute* Operation::find(std::string_view name) const {
  read_->emplace(name);
  for (const mlir::Attributes* attributes : {&op_.attributes, backend_config(op_)}) {
    if (attributes == nullptr) continue;
    if (const auto found = attributes->find(name); found != attributes->end()) return found->second;
  }
  return nullptr;
}

const mlir::Attribute& Operation::attribute(std::string_view name) const {
  const mlir::Attribute* found = find(name);
  require(found != nullptr, "its attribute '{}' is missing", name);
  return *found;
}

int64_t Operation::integer(std::string_view name, std::optional<int64_t> absent) const {
  if (absent && find(name) == nullptr) return *absent;
  return content_of<int64_t>(attribute(name), name, "an integer");
}

double Operation::real(std::string_view name) const {
  return content_of<double>(attribute(name), name, "a float");
}

std::string Operation::text(std::string_view name, std::optional<std::string_view> absent) const {
  if (absent && find(name) == nullptr) return std::string(*absent);
  return content_of<std::string>(attribute(name), name, "a string");
}

const mlir::Elements& Operation::elements(std::string_view name) const {
  return content_of<mlir::Elements>(attribute(name), name, "a tensor");
}

Ints Operation::integers(std::string_view name) const {
  const mlir::Attribute* found = find(name);
  if (found == nullptr) return {};
  std::optional<Ints> values = mlir::integers_in(*found);
  require(values.has_value(), "its attribute '{}' is not a short list of integers", name);
  return *std::move(values);
}

Ints Operation::integers(std::string_view name, int64_t count, int64_t absent) const {
  Ints values = integers(name);
  if (values.empty()) values.assign(std::max<int64_t>(count, 0), absent);
  require(std::ssize(values) == count, "its attribute '{}' has {} elements, not {}", name,
          values.size(), count);
  return values;
}

Ints Operation::axes(std::string_view name, int64_t rank) const {
  Ints values = integers(name);
  std::set<int64_t> seen;
  for (const int64_t axis : values) {
    require(0 <= axis && axis < rank && seen.insert(axis).second,
            "its attribute '{}' does not list distinct axes below {}", name, rank);
  }
  return values;
}

int64_t Operation::axis(std::string_view name, int64_t rank) const {
  const int64_t value = integer(name);
  require(0 <= value && value < rank, "its attribute '{}' is not an axis below {}", name, rank);
  return value;
}

const mlir::StoredType& Operation::operand_type(int64_t position) const {
  require(0 <= position && position < std::ssize(op_.operands), "operand {} is missing", position);
  return *module().values[op_.operands[position]];
}

const mlir::StoredType& Operation::result_type(int64_t position) const {
  require(0 <= position && position < result_count(), "result {} is missing", position);
  return *module().values[op_.results[position]];
}

Dims Operation::result_shape(int64_t position) const {
  const std::optional<Ints>& shape = result_type(position).shape;
  require(shape && std::ranges::count(*shape, -1) == 0, "its result must have a fixed shape");
  return to_dims(*shape);
}

int64_t Operation::region_count() const {
  const auto* called = mlir::find_as<mlir::AttributeList>(op_.attributes, "called_computations");
  return called != nullptr ? std::ssize(*called) : std::ssize(op_.regions);
}

const mlir::StoredRegion& Operation::region(int64_t position) const {
  require(0 <= position && position < region_count(), "its region {} is missing", position);
  constexpr std::string_view kCalled = "called_computations";
  const auto* called = mlir::find_as<mlir::AttributeList>(op_.attributes, kCalled);
  if (called == nullptr) return op_.regions[position];
  read_->emplace(kCalled);
  return body_of(content_of<std::string>(*(*called)[position], kCalled, "a list of functions"));
}

const mlir::StoredRegion& Operation::body_of(std::string_view function) const {
  const auto found = module().functions.find(function);
  require(found != module().functions.end(), "it calls '{}', which the module lacks", function);
  return found->second.body;
}

Operands Operation::call_region(int64_t position, const Operands& arguments) const {
  return runner_.run(region(position), arguments, path(), /*maps=*/false);
}

Operands Operation::map_region(int64_t position, const Operands& arguments) const {
  return runner_.run(region(position), arguments, path(), /*maps=*/true);
}

Operands Operation::call_function(std::string_view name, const Operands& arguments) const {
  return runner_.run(body_of(name), arguments, path(), /*maps=*/false);
}

void Operation::require_all_read(const std::vector<std::string_view>& harmless) const {
  const mlir::Attributes* config = backend_config(op_);
  for (const mlir::Attributes* attributes : {&op_.attributes, config}) {
    if (attributes == nullptr) continue;
    for (const auto& [name, value] : *attributes) {
      const bool is_config = config != nullptr && value->as<mlir::Attributes>() == config;
      require(read_->contains(name) || is_annotation(name) || is_config || mlir::is_empty(*value) ||
                  std::ranges::count(harmless, name) > 0,
              "its attribute '{}' is not supported", name);
    }
  }
}

}  // namespace tensorferry::stablehlo
