#include <map>
#include <utility>

#include "formats/common/wire.h"
#include "formats/tf/checkpoint/formats.h"
#include "formats/tf/checkpoint/slices.h"
#include "formats/tf/checkpoint/table.h"
#include "formats/tf/data_type.h"
#include "formats/tf/fields.h"
#include "formats/tf/tensor.h"
#include "support/files.h"

namespace tensorferry::tf {
namespace {

struct StoredPiece {
  CheckpointFile file;
  Slice slice;
  Bytes values;
};

struct StoredTensor {
  CheckpointFile file;  // One of those that list it.
  DataType dtype = DataType::kInvalid;
  std::vector<int64_t> shape;
  std::vector<StoredPiece> pieces;
};

TensorData load(std::string_view key, const StoredTensor& tensor) {
  tensor.file.check_loadable(key, tensor.dtype);
  std::vector<Piece> pieces;
  for (const StoredPiece& piece : tensor.pieces) {
    TensorData data = piece.file.reading(key, [&] {
      return parse_tensor_values(piece.values, tensor.dtype,
                                 shape_of_slice(piece.slice, tensor.shape));
    });
    pieces.push_back({piece.slice, std::move(data)});
  }
  return tensor.file.reading(
      key, [&] { return join_pieces(tensor.dtype, tensor.shape, std::move(pieces)); });
}

class V1Checkpoint : public Checkpoint {
 public:
  explicit V1Checkpoint(const std::vector<std::string>& paths) : paths_(paths) {
    for (const std::string& path : paths) {
      const CheckpointFile file{path, map_file(path)};
      reading_file(path, file.content.view(), [&] { add_file(file); });
    }
  }

  [[nodiscard]] std::optional<SavedTensor> find(std::string_view key) const override {
    const auto found = tensors_.find(key);
    if (found == tensors_.end()) return std::nullopt;
    return SavedTensor{found->second.dtype, found->second.shape,
                       [named = *found] { return load(named.first, named.second); }};
  }

  [[nodiscard]] std::optional<SavedTensor> find_part(std::string_view key,
                                                     const Slice& slice) const override {
    const auto found = pieces_.find(slice_key(key, slice));
    if (found == pieces_.end()) return std::nullopt;
    const StoredTensor& whole = tensors_.find(key)->second;
    const StoredPiece& piece = found->second;
    const StoredTensor part{
        piece.file,
        whole.dtype,
        piece.file.reading(key, [&] { return shape_of_slice(slice, whole.shape); }),
        {{piece.file, Slice(slice.size()), piece.values}}};
    return SavedTensor{part.dtype, part.shape,
                       [name = std::string(key), part] { return load(name, part); }};
  }

  [[nodiscard]] std::vector<std::string> files() const override { return paths_; }

 private:
  // The catalog has the empty key, so it comes before the pieces that it describes.
  void add_file(const CheckpointFile& file) {
    for (const auto& [key, record] : read_table(file.content)) {
      if (key.empty()) {
        add_catalog(file, bytes_of(record.view(), V1RecordField::kCatalog));
      } else {
        add_piece(file, record.share(bytes_of(record.view(), V1RecordField::kPiece)));
      }
    }
  }

  void add_catalog(const CheckpointFile& file, std::string_view catalog) {
    for (const std::string_view listed : all_of(catalog, V1CatalogField::kTensor)) {
      const std::string name(bytes_of(listed, V1TensorField::kName));
      const StoredTensor tensor{file, data_type_numbered(integer_of(listed, V1TensorField::kType)),
                                parse_full_shape(bytes_of(listed, V1TensorField::kShape))};
      const StoredTensor& known = tensors_.emplace(name, tensor).first->second;
      if (known.dtype != tensor.dtype || known.shape != tensor.shape) {
        damaged("it disagrees with '{}' about tensor '{}'", known.file.path, name);
      }
    }
  }

  void add_piece(const CheckpointFile& file, const Bytes& piece) {
    const std::string_view name = bytes_of(piece.view(), V1PieceField::kName);
    const auto tensor = tensors_.find(name);
    if (tensor == tensors_.end()) damaged("it holds tensor '{}' but does not list it", name);
    const StoredPiece stored{file, parse_slice(bytes_of(piece.view(), V1PieceField::kSlice)),
                             piece.share(bytes_of(piece.view(), V1PieceField::kValues))};
    tensor->second.pieces.push_back(stored);
    pieces_.emplace(slice_key(name, stored.slice), stored);
  }

  std::vector<std::string> paths_;
  std::map<std::string, StoredTensor, std::less<>> tensors_;
  std::map<std::string, StoredPiece> pieces_;  // By slice_key.
};

}  // namespace

std::shared_ptr<const Checkpoint> open_v1_checkpoint(const std::vector<std::string>& paths) {
  return std::make_shared<V1Checkpoint>(paths);
}

}  // namespace tensorferry::tf
