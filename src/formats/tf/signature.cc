#include "formats/tf/signature.h"

#include <algorithm>
#include <map>
#include <utility>

#include "formats/common/wire.h"
#include "formats/tf/data_type.h"
#include "formats/tf/fields.h"
#include "formats/tf/tensor.h"
#include "support/errors.h"

namespace tensorferry::tf {
namespace {

SignatureTensor parse_dense(std::string key, std::string_view endpoint) {
  SignatureTensor tensor{
      .key = std::move(key),
      .tensor = std::string(bytes_of(endpoint, EndpointField::kTensor)),
      .dtype = data_type_numbered(integer_of(endpoint, EndpointField::kType)),
  };
  // Signatures built by hand often leave the shape out, which does not make it a scalar.
  for (const std::string_view shape : all_of(endpoint, EndpointField::kShape)) {
    tensor.shape = parse_partial_shape(shape);
  }
  return tensor;
}

void add_sparse(const SignatureTensor& whole, std::string_view sparse,
                std::vector<SignatureTensor>& tensors) {
  const auto add = [&](std::string_view part, SparseField field, DataType dtype,
                       std::vector<int64_t> shape) {
    tensors.push_back({fmt::format("{}_{}", whole.key, part), std::string(bytes_of(sparse, field)),
                       dtype, std::move(shape)});
  };
  const int64_t rank = whole.shape ? std::ssize(*whole.shape) : -1;
  add("indices", SparseField::kIndices, DataType::kInt64, {-1, rank});
  add("values", SparseField::kValues, whole.dtype, {-1});
  add("dense_shape", SparseField::kDenseShape, DataType::kInt64, {rank});
}

void add_endpoint(std::string_view key, std::string_view endpoint,
                  std::vector<SignatureTensor>& tensors) {
  SignatureTensor whole = parse_dense(std::string(key), endpoint);
  const std::string_view sparse = bytes_of(endpoint, EndpointField::kSparse);
  const std::string_view composite = bytes_of(endpoint, EndpointField::kComposite);
  if (!sparse.empty()) {
    add_sparse(whole, sparse, tensors);
  } else if (!composite.empty()) {
    int index = 0;
    for (const std::string_view component : all_of(composite, CompositeField::kComponent)) {
      tensors.push_back(parse_dense(fmt::format("{}_{}", key, index++), component));
    }
  } else {
    tensors.push_back(std::move(whole));
  }
}

/// Puts the length before each number, after which plain comparison is the natural one.
std::string natural_sort_key(std::string_view text) {
  std::string key;
  while (!text.empty()) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    std::string_view part = text.substr(0, std::max<size_t>(digits, 1));
    text.remove_prefix(part.size());
    if (digits > 0) {
      part.remove_prefix(std::min(part.find_first_not_of('0'), part.size()));
      key += fmt::format("{:010}", part.size());
    }
    key += part;
  }
  return key;
}

/// Compares runs of digits by their value, so that "x2" comes before "x10".
bool naturally_before(std::string_view a, std::string_view b) {
  return std::pair(natural_sort_key(a), a) < std::pair(natural_sort_key(b), b);
}

std::vector<SignatureTensor> parse_endpoints(std::string_view signature, SignatureField field) {
  std::map<std::string_view, std::string_view, decltype(&naturally_before)> endpoints(
      &naturally_before);
  for (const std::string_view entry : all_of(signature, field)) {
    const auto [key, endpoint] = parse_map_entry(entry);
    endpoints[key] = endpoint;
  }
  std::vector<SignatureTensor> tensors;
  for (const auto& [key, endpoint] : endpoints) add_endpoint(key, endpoint, tensors);
  return tensors;
}

}  // namespace

Signature parse_signature(std::string_view key, std::string_view message) {
  Signature signature{std::string(key), parse_endpoints(message, SignatureField::kInput),
                      parse_endpoints(message, SignatureField::kOutput)};
  for (const std::string_view entry : all_of(message, SignatureField::kDefault)) {
    const auto [name, tensor] = parse_map_entry(entry);
    signature.defaults[std::string(name)] = parse_tensor(Bytes(std::string(tensor)));
  }
  return signature;
}

std::string_view node_of(std::string_view tensor) {
  if (tensor.starts_with('^')) tensor.remove_prefix(1);
  return tensor.substr(0, tensor.find(':'));
}

}  // namespace tensorferry::tf
