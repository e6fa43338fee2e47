#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ir/dtype.h"
#include "shape/dim.h"
#include "support/bytes.h"

namespace tensorferry {

struct Evaluation;

using Reals = std::vector<double>;

int64_t element_count(const Ints& shape);

/// An immutable constant. Copies share storage.
///
/// A deferred tensor holds the way to its bytes, so that transformed weights exist in memory only
/// while they are written.
class Tensor {
 public:
  Tensor(DType dtype, Ints shape, Bytes bytes);
  /// `compute` may run on any thread, beside others. `steps` counts the ops that it runs.
  static Tensor deferred(DType dtype, Ints shape, std::function<Bytes()> compute, int steps = 1);
  /// The result of an op that cannot fail. Unlike the above, it can be computed a block at a time.
  static Tensor deferred(Evaluation recipe);
  /// Both convert to `dtype` as a cast does.
  static Tensor of_ints(DType dtype, Ints shape, const Ints& values);
  static Tensor of_reals(DType dtype, Ints shape, const Reals& values);
  static Tensor of_strings(Ints shape, std::vector<std::string> values);

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] const Ints& shape() const { return shape_; }
  [[nodiscard]] int64_t size() const { return element_count(shape_); }
  [[nodiscard]] int64_t byte_size() const;
  [[nodiscard]] int deferred_steps() const;
  /// The op that this is the deferred result of, perhaps reshaped since; or null.
  [[nodiscard]] const Evaluation* recipe() const;

  /// Row-major and little-endian, but not necessarily aligned. A deferred tensor computes anew.
  [[nodiscard]] Bytes bytes() const;
  [[nodiscard]] Ints ints() const;
  [[nodiscard]] Reals reals() const;
  [[nodiscard]] const std::vector<std::string>& strings() const;
  [[nodiscard]] Tensor reshaped(Ints shape) const;

  /// Small tensors compare by content, and large ones by storage.
  bool operator==(const Tensor& other) const;
  [[nodiscard]] size_t hash() const;

 private:
  struct Storage;
  Tensor(DType dtype, Ints shape, std::shared_ptr<const Storage> storage);
  [[nodiscard]] bool compares_by_content() const;

  DType dtype_;
  Ints shape_;
  std::shared_ptr<const Storage> storage_;
};

}  // namespace tensorferry
