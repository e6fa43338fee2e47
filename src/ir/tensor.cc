#include "ir/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

#include "ir/constants/boxes.h"
#include "ir/op_info.h"
#include "support/addressable.h"
#include "support/checked.h"
#include "support/hash.h"

namespace tensorferry {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int64_t kLargestComparedByContent = 1024;

/// A 16-bit float with this many stored mantissa bits: 10 for float16, 7 for bfloat16.
template <int kMantissa>
struct ShortFloat {
  static constexpr int kBias = (1 << (14 - kMantissa)) - 1;
  static constexpr int kInfinity = (2 * kBias + 1) << kMantissa;
  uint16_t bits = 0;

  ShortFloat() = default;
  explicit ShortFloat(double value) {
    int magnitude = std::isnan(value) ? kInfinity | 1 << (kMantissa - 1) : kInfinity;
    if (std::isfinite(value)) {
      const int exponent = std::clamp(std::ilogb(value), 1 - kBias, kBias + 1);
      const double steps = std::nearbyint(std::ldexp(std::fabs(value), kMantissa - exponent));
      magnitude = static_cast<int>(
          std::min<double>(((exponent + kBias - 1) << kMantissa) + steps, kInfinity));
    }
    bits = magnitude | (std::signbit(value) ? 0x8000 : 0);
  }

  [[nodiscard]] double real() const {
    const int magnitude = bits & 0x7fff;
    const int exponent = std::max(magnitude >> kMantissa, 1);
    double value = magnitude == kInfinity ? INFINITY : NAN;
    if (magnitude < kInfinity) {
      value = std::ldexp(magnitude - ((exponent - 1) << kMantissa), exponent - kBias - kMantissa);
    }
    return (bits & 0x8000) != 0 ? -value : value;
  }
};

template <typename Visitor>
auto visit_storage_type(DType dtype, Visitor visit) {
  switch (dtype) {
    case DType::kI8:
      return visit(int8_t{});
    case DType::kI16:
      return visit(int16_t{});
    case DType::kI32:
      return visit(int32_t{});
    case DType::kI64:
      return visit(int64_t{});
    case DType::kBool:
    case DType::kU8:
      return visit(uint8_t{});
    case DType::kU16:
      return visit(uint16_t{});
    case DType::kU32:
      return visit(uint32_t{});
    case DType::kU64:
      return visit(uint64_t{});
    case DType::kF16:
      return visit(ShortFloat<10>{});
    case DType::kBF16:
      return visit(ShortFloat<7>{});
    case DType::kF32:
      return visit(float{});
    case DType::kF64:
      return visit(double{});
    case DType::kString:
      break;
  }
  refuse("a string is used as a number");
}

/// A cast with no undefined cases: a float out of range gives what x86 gives.
template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_class_v<From>) {
    return convert<To>(value.real());
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Via = std::conditional_t<std::numeric_limits<To>::digits <= 31, int32_t, int64_t>;
    const double limit = std::ldexp(1.0, std::numeric_limits<Via>::digits);
    if (std::is_same_v<To, uint64_t> && value >= limit && value < 2 * limit) return To(value);
    return To(std::fabs(value) < limit ? Via(value) : std::numeric_limits<Via>::min());
  } else {
    return To(value);
  }
}

template <typename Number>
std::vector<Number> decode(DType dtype, const Bytes& bytes) {
  return visit_storage_type(dtype, [&](auto element) {
    std::vector<Number> values(bytes.size() / sizeof element);
    for (size_t i = 0; i < values.size(); ++i) {
      std::memcpy(static_cast<void*>(&element), bytes.data() + i * sizeof element, sizeof element);
      values[i] = convert<Number>(element);
    }
    return values;
  });
}

template <typename Number>
Bytes encode(DType dtype, const std::vector<Number>& values) {
  return visit_storage_type(dtype, [&](auto element) {
    std::string bytes(values.size() * sizeof element, '\0');
    for (size_t i = 0; i < values.size(); ++i) {
      element = convert<decltype(element)>(dtype == DType::kBool ? values[i] != 0 : values[i]);
      std::memcpy(bytes.data() + i * sizeof element, &element, sizeof element);
    }
    return Bytes(std::move(bytes));
  });
}

}  // namespace

int64_t element_count(const Ints& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, checked_mul);
}

struct Tensor::Storage {
  Bytes bytes;
  std::vector<std::string> strings;
  std::function<Bytes()> compute;
  std::shared_ptr<const Evaluation> recipe;
  int steps = 0;
};

Tensor::Tensor(DType dtype, Ints shape, std::shared_ptr<const Storage> storage)
    : dtype_(dtype), shape_(std::move(shape)), storage_(std::move(storage)) {
  require(std::ranges::all_of(shape_, [](int64_t size) { return size >= 0; }),
          "a constant has a negative size");
  const bool fits = dtype == DType::kString ? storage_->strings.size() == size()
                                            : storage_->bytes.size() == byte_size();
  require(fits || storage_->compute, "a constant's data does not fit its shape");
  // So no size within a constant is cut short later, when it is computed.
  if (storage_->compute) addressable(byte_size());
}

Tensor::Tensor(DType dtype, Ints shape, Bytes bytes)
    : Tensor(dtype, std::move(shape), std::make_shared<Storage>(Storage{std::move(bytes)})) {}

Tensor Tensor::deferred(DType dtype, Ints shape, std::function<Bytes()> compute, int steps) {
  if (element_count(shape) <= kLargestComparedByContent) {
    return {dtype, std::move(shape), compute()};
  }
  return {dtype, std::move(shape),
          std::make_shared<Storage>(Storage{.compute = std::move(compute), .steps = steps})};
}

Tensor Tensor::deferred(Evaluation recipe) {
  const auto call = std::make_shared<const Evaluation>(std::move(recipe));
  const auto compute = [call] { return evaluate_in_tiles(*call).bytes(); };
  if (element_count(call->shape) <= kLargestComparedByContent) {
    return {call->dtype, call->shape, compute()};
  }
  int steps = 1;
  for (const Tensor& input : call->inputs) steps += input.deferred_steps();
  return {call->dtype, call->shape,
          std::make_shared<Storage>(Storage{.compute = compute, .recipe = call, .steps = steps})};
}

Tensor Tensor::of_ints(DType dtype, Ints shape, const Ints& values) {
  return {dtype, std::move(shape), encode(dtype, values)};
}

Tensor Tensor::of_reals(DType dtype, Ints shape, const Reals& values) {
  return {dtype, std::move(shape), encode(dtype, values)};
}

Tensor Tensor::of_strings(Ints shape, std::vector<std::string> values) {
  return {DType::kString, std::move(shape),
          std::make_shared<Storage>(Storage{.strings = std::move(values)})};
}

int64_t Tensor::byte_size() const { return checked_mul(size(), size_of(dtype_)); }

int Tensor::deferred_steps() const { return storage_->steps; }

const Evaluation* Tensor::recipe() const { return storage_->recipe.get(); }

Bytes Tensor::bytes() const { return storage_->compute ? storage_->compute() : storage_->bytes; }

Ints Tensor::ints() const { return decode<int64_t>(dtype_, bytes()); }

Reals Tensor::reals() const { return decode<double>(dtype_, bytes()); }

const std::vector<std::string>& Tensor::strings() const {
  require(dtype_ == DType::kString, "a number is used as a string");
  return storage_->strings;
}

Tensor Tensor::reshaped(Ints shape) const {
  require(element_count(shape) == size(), "a constant's data does not fit its shape");
  return {dtype_, std::move(shape), storage_};
}

bool Tensor::compares_by_content() const { return size() <= kLargestComparedByContent; }

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (storage_ == other.storage_) return true;
  return compares_by_content() && storage_->bytes.view() == other.storage_->bytes.view() &&
         storage_->strings == other.storage_->strings;
}

size_t Tensor::hash() const {
  if (!compares_by_content()) return std::hash<const void*>()(storage_.get());
  size_t hash = std::hash<std::string_view>()(storage_->bytes.view());
  for (const std::string& text : storage_->strings)
    hash = mix(hash, std::hash<std::string>()(text));
  return hash;
}

}  // namespace tensorferry
