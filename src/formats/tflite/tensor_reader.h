#pragma once

#include <map>
#include <tuple>

#include "formats/tflite/stored_model.h"

namespace tensorferry::tflite {

/// Offsets may all point at one long list, so a small file could keep a reader busy for ever.
/// This counts what is read, and throws Damage once that is far more than the file holds.
class ReadingBudget {
 public:
  explicit ReadingBudget(size_t file_size);

  void spend(uint64_t elements);
  template <typename List>
  List counted(List list) {
    spend(list.size() + 1);
    return list;
  }

 private:
  uint64_t left_;
};

/// Sets `obstacle` if the table has a field from slot `end` on, which is newer than this reader.
void find_newer_field(const FlatTable& table, int end, std::string_view where,
                      std::string& obstacle);

/// Reads the tensors of one file. Throws Damage.
class TensorReader {
 public:
  TensorReader(Bytes file, std::vector<FlatTable> buffers, ReadingBudget& budget)
      : file_(std::move(file)), buffers_(std::move(buffers)), budget_(budget) {}

  StoredTensor read(const FlatTable& table);
  [[nodiscard]] Bytes buffer_content(uint32_t index) const;

 private:
  void read_quantization(const FlatTable& table, StoredTensor& tensor);
  void find_newer_fields(const FlatTable& table, std::string& obstacle);
  std::optional<Tensor> read_data(const FlatTable& table, const Ints& shape);

  Bytes file_;
  std::vector<FlatTable> buffers_;
  ReadingBudget& budget_;
  /// By buffer, type and size, so that weights that are stored once are written once.
  std::map<std::tuple<uint32_t, int, int64_t>, Tensor> shared_;
};

/// Where each stored element of a sparse tensor lies in the dense one, in row-major order.
Ints sparse_positions(const FlatTable& sparsity, const Ints& shape, ReadingBudget& budget);

}  // namespace tensorferry::tflite
