#include "import/common/list.h"

#include "import/common/bundle.h"
#include "ir/axes.h"
#include "ir/numbers.h"

namespace tensorferry {
namespace {

// An operand's name spells the form of its list: this, or a letter for each axis of the elements.
constexpr std::string_view kBlank = "blank";
constexpr char kRagged = 'r';
constexpr char kUniform = 'u';

std::optional<Dim> hinted_size(const List::Hint& hint, int64_t axis) {
  if (!hint || axis >= std::ssize(*hint) || !always_le(0, (*hint)[axis])) return std::nullopt;
  return (*hint)[axis];
}

/// `x` with the constant sizes of `hint`, whose first axis is `first` of x.
Value with_hinted_constants(Builder& b, Value x, const List::Hint& hint, int64_t first) {
  Dims shape = x.shape();
  for (int64_t axis = first; axis < x.rank(); ++axis) {
    const auto size = hinted_size(hint, axis - first);
    if (size && size->is_constant()) shape[axis] = *size;
  }
  return b.assume(x, shape);
}

/// Cut or padded at the end.
Value fitted(Builder& b, Value x, int64_t axis, Dim size, Value filler) {
  x = b.pad_axis(x, axis, 0, max(size, x.dim(axis)) - x.dim(axis), filler);
  return b.slice_axis(x, axis, 0, size);
}

/// The largest of some integers, and no less than 0.
Value largest_of(Builder& b, Value integers) {
  const Value all = b.concat({b.flatten(b.cast(integers, DType::kI64)), b.vector({0})}, 0);
  return b.reduce(Op::kReduceMax, all, {0});
}

Dim size_from(Builder& b, Value scalar) { return b.dims_of(scalar, {.lower = 0}).front(); }

/// Whether the indices are 0, 1, 2 and so on.
bool counts_up(Value indices) {
  while (indices.is(Op::kCast) && is_index(indices.input(0).dtype())) indices = indices.input(0);
  const Tensor* known = indices.constant();
  if (indices.rank() != 1) return false;
  return indices.is(Op::kIota) || (known && known->ints() == axis_range(0, known->size()));
}

/// Rows that are written at known places stay pieces of one concatenation, so an unrolled loop
/// neither scatters nor copies its list.
Values pieces_of(Value rows) {
  const bool is_joined = rows.is(Op::kConcat) && rows.as<AxisAttrs>().axis == 0;
  return is_joined ? rows.node->inputs : Values{rows};
}

std::optional<Value> spliced(Builder& b, Value rows, int64_t index, Value row) {
  if (index < 0) return std::nullopt;
  Values pieces = pieces_of(rows);
  for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
    const Dim length = piece->dim(0);
    if (always_lt(index, length)) {
      Values replacement{b.unsqueeze(row, 0)};
      if (index > 0) replacement.insert(replacement.begin(), b.slice_axis(*piece, 0, 0, index));
      const Dim rest = length - index - 1;
      if (rest != 0) replacement.push_back(b.slice_axis(*piece, 0, index + 1, rest));
      pieces.insert(pieces.erase(piece), replacement.begin(), replacement.end());
      return b.concat(pieces, 0);
    }
    if (!length.is_constant()) break;
    index -= length.value();
  }
  return std::nullopt;
}

Value stored(Builder& b, Value rows, Value indices, Value items,
             Combine combine = Combine::kReplace) {
  if (combine == Combine::kReplace && indices.rank() == 0 && indices.constant()) {
    if (const auto all = spliced(b, rows, indices.constant()->ints().front(), items)) return *all;
  }
  return b.scatter_nd(rows, b.unsqueeze(indices, -1), items, combine);
}

/// Whether it is zeros but for one row, as the gradient of a read is.
bool has_one_row(Value rows) {
  if (!rows.is(Op::kScatterNd) || rows.input(1).shape() != Dims{1}) return false;
  const Value start = rows.input(0);
  return rows.as<ScatterAttrs>().combine == Combine::kReplace &&
         uniform_number(start.is(Op::kBroadcast) ? start.input(0) : start) == 0.0;
}

/// One row is added in its place. That is less work, and OpenVINO would write it into zeros that
/// all turns of a loop share.
Value sum_of_rows(Builder& b, Value x, Value y) {
  if (!has_one_row(y)) std::swap(x, y);
  if (!has_one_row(y)) return x + y;
  return b.scatter_nd(x, y.input(1), b.gather_nd(x, y.input(1)) + y.input(2));
}

Value loaded(Builder& b, Value rows, Value index) {
  return index.constant() ? b.take(rows, 0, index.constant()->ints().front())
                          : b.gather(rows, index, 0);
}

}  // namespace

List::List(Builder& b, const Operand& operand) : b_(&b), is_blank_(operand.name == kBlank) {
  if (operand.failed()) throw InheritedFailure{{operand}};
  require(operand.kind == Operand::Kind::kList && !is_bundle(operand), "an operand is not a list");
  auto next = operand.parts.begin();
  buffer_ = *next++;
  for (const char axis : is_blank_ ? "" : operand.name) {
    extents_.push_back(axis == kRagged ? *next++ : Value());
  }
  if (next != operand.parts.end()) declared_ = *next;
}

Operand List::operand() const {
  Operand operand(Operand::Kind::kList, {buffer_}, std::string(is_blank_ ? kBlank : ""));
  for (const Value sizes : extents_) {
    operand.name += sizes ? kRagged : kUniform;
    if (sizes) operand.parts.push_back(sizes);
  }
  if (declared_) operand.parts.push_back(declared_);
  return operand;
}

List List::blank(Builder& b, Value declared, Dim length) {
  List list(b);
  list.buffer_ = b.full(DType::kBool, {length}, 0);
  list.is_blank_ = true;
  list.declared_ = declared ? b.cast(declared, DType::kI32) : declared;
  return list;
}

List::Hint List::hint_from(Builder& b, Value element_shape) {
  if (!element_shape || element_shape.rank() != 1 || !element_shape.size().is_constant()) return {};
  return b.dims_of(element_shape, {.lower = -1});
}

Value List::declared() const {
  require(static_cast<bool>(declared_), "the element shape of the list depends on the run");
  return declared_;
}

bool List::may_be_ragged() const {
  return std::ranges::any_of(extents_, [](Value sizes) { return static_cast<bool>(sizes); });
}

List List::holding(Value rows) const {
  require(rows.rank() > 0, "a scalar has no elements to put in a list");
  List list = *this;
  list.buffer_ = rows;
  list.is_blank_ = false;
  list.extents_ = Values(rows.rank() - 1);
  return list;
}

List List::with_rows(const std::function<Value(Value, Value)>& change) const {
  List list = *this;
  list.buffer_ = change(buffer_, b_->scalar(buffer_.dtype(), 0));
  for (Value& sizes : list.extents_) {
    if (sizes) sizes = change(sizes, b_->scalar(DType::kI64, -1));
  }
  return list;
}

List List::filled(DType dtype, const Hint& hint, const Dims& trailing) const {
  if (!is_blank_) return *this;
  const Hint own = hint_from(*b_, declared_);
  Dims shape = own.value_or(hint.value_or(Dims{-1}));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (hint && axis < hint->size()) shape[axis] = max(shape[axis], (*hint)[axis]);
    if (always_lt(shape[axis], 0)) {
      throw Refusal("a list is read before anything is stored, and its element shape is unknown",
                    "give the TensorArray a full element_shape in the model");
    }
    shape[axis] = max(shape[axis], 0);
  }
  return holding(b_->full(dtype, chain({length()}, shape, trailing), 0));
}

void List::track_sizes(int64_t axis) {
  if (!extents_[axis]) extents_[axis] = b_->full(DType::kI64, {length()}, width(axis));
}

List List::widened(const List& other, const IsKnown& is_known) const {
  List list = *this;
  if (!declared_ || !other.declared_ || declared_.shape() != other.declared_.shape()) {
    list.declared_ = {};
  }
  if (other.is_blank_) return list;
  if (is_blank_) {
    Dims shape{length()};
    Values extents(other.rank());
    for (int64_t axis = 0; axis < other.rank(); ++axis) {
      const bool is_uniform = !other.extents_[axis] && is_known(other.width(axis));
      shape.push_back(is_uniform ? other.width(axis) : 0);
      if (!is_uniform) extents[axis] = b_->full(DType::kI64, {length()}, -1);
    }
    list = list.holding(b_->full(other.buffer_.dtype(), shape, 0));
    list.extents_ = extents;
  }
  for (int64_t axis = 0; list.rank() == other.rank() && axis < other.rank(); ++axis) {
    if (other.extents_[axis]) list.track_sizes(axis);
  }
  return list;
}

List List::resized(Dim length) const {
  const Dim added = length - this->length();
  return with_rows([&](Value rows, Value unset) {
    if (!added.is_constant() || added.value() <= 0) return fitted(*b_, rows, 0, length, unset);
    const Dims shape = chain({added}, part(rows.shape(), 1, rows.rank()));
    return b_->concat(chain(pieces_of(rows), {b_->broadcast_to(unset, shape)}), 0);
  });
}

/// What the list declares holds for every item, or else the source fails.
Value List::as_declared(Value items, int64_t leading) const {
  const Hint own = hint_from(*b_, declared_);
  Dims shape = items.shape();
  for (int64_t axis = leading; axis < items.rank(); ++axis) {
    if (shape[axis].is_constant()) continue;
    shape[axis] = hinted_size(own, axis - leading).value_or(shape[axis]);
  }
  return b_->assume(items, shape);
}

/// Gives this list and the items, which have `leading` axes of their own, the same widths. Returns
/// the items as the buffer and the extents of a list.
List List::make_room(Value items, int64_t leading) {
  require(items.rank() >= leading, "a scalar has no elements to put in a list");
  items = as_declared(items, leading);
  const Dims counts = part(items.shape(), 0, leading);
  const Dims sizes = part(items.shape(), leading, items.rank());
  const Value zero = b_->scalar(items.dtype(), 0);
  if (is_blank_ || length() == 0) *this = holding(b_->broadcast_to(zero, chain({length()}, sizes)));
  require(rank() == std::ssize(sizes), "the elements of a list have ranks {} and {}", rank(),
          sizes.size());
  List added = *this;
  added.buffer_ = items;
  const Hint own = hint_from(*b_, declared_);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (!extents_[axis] && (sizes[axis] == width(axis) || hinted_size(own, axis))) continue;
    track_sizes(axis);
    const Dim wide = max(sizes[axis], width(axis));
    buffer_ = fitted(*b_, buffer_, axis + 1, wide, zero);
    added.buffer_ = fitted(*b_, added.buffer_, axis + leading, wide, zero);
    added.extents_[axis] = b_->full(DType::kI64, counts, sizes[axis]);
  }
  return added;
}

List List::appended(Value item) const {
  List list = *this;
  const List added = list.make_room(item, 0);
  const auto append = [&](Value& rows, Value row) {
    rows = b_->concat(chain(pieces_of(rows), {b_->unsqueeze(row, 0)}), 0);
  };
  append(list.buffer_, added.buffer_);
  for (int64_t axis = 0; axis < list.rank(); ++axis) {
    if (list.extents_[axis]) append(list.extents_[axis], added.extents_[axis]);
  }
  return list;
}

List List::written(Value indices, Value items, bool grows, Combine combine) const {
  if (counts_up(indices) && (combine == Combine::kReplace || is_blank_) && items.rank() > 0) {
    // The source fails unless there are as many items as indices.
    for (const Dim count : {indices.size(), items.dim(0)}) {
      if (grows ? always_le(length(), count) : length() == count) {
        return holding(as_declared(items, 1));
      }
    }
  }
  List list = *this;
  const List added = list.make_room(items, indices.rank());
  if (grows) {
    const Dim needed = indices.rank() == 0 ? size_from(*b_, indices) + 1
                                           : size_from(*b_, largest_of(*b_, indices + 1));
    list = list.resized(max(length(), needed));
  }
  list.buffer_ = stored(*b_, list.buffer_, indices, added.buffer_, combine);
  for (int64_t axis = 0; axis < list.rank(); ++axis) {
    Value& sizes = list.extents_[axis];
    if (sizes) sizes = stored(*b_, sizes, indices, added.extents_[axis]);
  }
  return list;
}

List List::split_from(Value x, Value lengths) const {
  lengths = b_->cast(lengths, DType::kI64);
  const Value starts = b_->unsqueeze(b_->cumsum(lengths, 0, true), 1);
  const Value offsets = b_->iota(size_from(*b_, largest_of(*b_, lengths)));
  // Places past the end of a piece read a row of zeros.
  const Value places =
      b_->select(b_->less(offsets, b_->unsqueeze(lengths, 1)), starts + offsets, x.dim(0));
  List list = holding(b_->gather(b_->pad_axis(x, 0, 0, 1, b_->scalar(x.dtype(), 0)), places, 0));
  list.extents_.front() = lengths;
  return list;
}

List List::plus(const List& other) const {
  const Dim longest = max(length(), other.length());
  if (is_blank_ || other.is_blank_) return (is_blank_ ? other : *this).resized(longest);
  require(rank() == other.rank(), "the elements of two lists have ranks {} and {}", rank(),
          other.rank());
  List sum = resized(longest);
  List term = other.resized(longest);
  const Value zero = b_->scalar(buffer_.dtype(), 0);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (!extents_[axis] && !other.extents_[axis] && width(axis) == other.width(axis)) continue;
    for (List* list : {&sum, &term}) {
      list->track_sizes(axis);
      const Dim wide = max(width(axis), other.width(axis));
      list->buffer_ = fitted(*b_, list->buffer_, axis + 1, wide, zero);
    }
    sum.extents_[axis] = b_->max(sum.extents_[axis], term.extents_[axis]);
  }
  sum.buffer_ = sum_of_rows(*b_, sum.buffer_, term.buffer_);
  return sum;
}

List List::zeroed() const {
  List list = *this;
  list.buffer_ = b_->full(buffer_.dtype(), buffer_.shape(), 0);
  return list;
}

List List::with_leading_sizes(Value sizes) const {
  require(rank() > 0, "scalars have no leading size");
  List list = resized(sizes.size());
  const Dim wide = size_from(*b_, largest_of(*b_, sizes));
  list.buffer_ = fitted(*b_, list.buffer_, 1, wide, b_->scalar(buffer_.dtype(), 0));
  list.extents_.front() = b_->cast(sizes, DType::kI64);
  return list;
}

Value List::widest(int64_t axis) const { return largest_of(*b_, extents_[axis]); }

/// An element that is not set has the size of the others.
Value List::sizes_along(int64_t axis) const {
  if (!extents_[axis]) return b_->full(DType::kI64, {length()}, width(axis));
  return b_->select(b_->less(extents_[axis], 0), widest(axis), extents_[axis]);
}

Value List::element(Value index, const Hint& hint) const {
  Value item = loaded(*b_, buffer_, index);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    if (!extents_[axis]) continue;
    const Dim size = size_from(*b_, loaded(*b_, sizes_along(axis), index));
    item = fitted(*b_, item, axis, hinted_size(hint, axis).value_or(size),
                  b_->scalar(item.dtype(), 0));
  }
  return with_hinted_constants(*b_, item, hint, 0);
}

List List::selected(Value indices) const {
  if (counts_up(indices) && indices.size() == length()) return *this;
  return with_rows([&](Value rows, Value /*unset*/) { return b_->gather(rows, indices, 0); });
}

/// The buffer without padding, along the axes from `first_axis` on, where the elements must agree.
Value List::trimmed(const Hint& hint, int64_t first_axis) const {
  Value rows = buffer_;
  for (int64_t axis = first_axis; axis < rank(); ++axis) {
    if (!extents_[axis]) continue;
    const Dim size = hinted_size(hint, axis).value_or(size_from(*b_, widest(axis)));
    rows = fitted(*b_, rows, axis + 1, size, b_->scalar(rows.dtype(), 0));
  }
  return rows;
}

Value List::stacked(const Hint& hint) const {
  return with_hinted_constants(*b_, trimmed(hint, 0), hint, 1);
}

Values List::concatenated(const Hint& hint) const {
  require(rank() > 0, "scalars cannot be concatenated");
  const Value sizes = sizes_along(0);
  Value joined = b_->reshape_axes(trimmed(hint, 1), 0, 2, {length() * width(0)});
  if (extents_.front()) {
    const Value is_used = b_->less(b_->iota(width(0)), b_->unsqueeze(sizes, 1));
    joined = b_->gather(joined, b_->flatten(b_->nonzero(b_->flatten(is_used))), 0);
  }
  return {joined, sizes};
}

}  // namespace tensorferry
