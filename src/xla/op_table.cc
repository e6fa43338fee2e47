// The faults were found by running the ops under XLA, with bounded sizes too.
#include "xla/op_table.h"

#include <stdexcept>

#include "export/tf/kernels.h"
#include "formats/tf/op_defs.h"
#include "support/text.h"
#include "xla/analysis/conditions.h"
#include "xla/patch/corrections.h"
#include "xla/upgrade/steps.h"

namespace tensorferry::xla {
namespace {

/// Ops whose entries are all the same share a row, with spaces between their names.
struct Row {
  std::string_view ops;
  std::vector<Entry> entries;
};

/// The entry, for only those of its nodes that meet the condition too.
template <typename Kind>
Kind when(const Condition& condition, Kind entry) {
  entry.applies = [condition, rest = entry.applies](const NodeView& node) {
    return condition(node) && (!rest || rest(node));
  };
  return entry;
}

template <typename Kind>
Kind unless(const Condition& condition, Kind entry) {
  return when(std::not_fn(condition), std::move(entry));
}

Replacement replace_always(std::string_view why) {
  return {why, Verdict::kWrongIfBounded, Replacement::kReplace};
}

Replacement replace_for_values(std::string_view why) {
  return {why, Verdict::kWrong, Replacement::kReplace};
}

Replacement replace_if_open(std::string_view why, decltype(Replacement::is_needed) is_needed,
                            Replacement::RuntimeSizes sizes = Replacement::kUnlessFromInputs) {
  return when(has_open_operand, Replacement{why, Verdict::kWrongIfBounded, sizes, is_needed});
}

Replacement report_if_open(std::string_view why, decltype(Replacement::is_needed) is_needed) {
  return when(has_open_operand, Replacement{.why = why,
                                            .otherwise = Verdict::kFailsIfBounded,
                                            .is_needed = is_needed,
                                            .exists = false});
}

/// `entry`, with one field changed.
template <typename Field, typename Given>
Replacement with(Replacement entry, Field Replacement::* field, Given value) {
  entry.*field = value;
  return entry;
}

Correction correct_floats(std::string_view why, decltype(Correction::write) write) {
  return {why, write, false, type_is("T", is_real_float)};
}

Correction correct_nan(decltype(Correction::write) write,
                       std::string_view why = "XLA loses NaN here") {
  return {why, write, true, type_is("T", is_real_float)};
}

std::vector<Row> all_rows() {
  using enum Property;
  constexpr auto kKeep = Replacement::kKeep;
  constexpr auto kKeepAndWarn = Replacement::kKeepAndWarn;
  constexpr std::string_view kIgnores = "XLA ignores a bounded size here";
  constexpr std::string_view kFails = "XLA fails on a bounded size here";
  constexpr std::string_view kAlong = "XLA gets this or its gradient wrong along a bounded axis";
  constexpr std::string_view kOverflows = "XLA's kernel overflows or divides by zero on this dtype";
  constexpr std::string_view kFindsNan = "XLA does not pass over NaN";
  constexpr std::string_view kInverts = "XLA multiplies by a reciprocal, and the last bit matters";

  // clang-format off
  // The entries that several rows have.
  const LastBit exact{LastBit::kExact};
  const LastBit exact_product{LastBit::kExact, has_simple_weights};
  const LastBit rounds{LastBit::kRounds};
  const LastBit compares{LastBit::kCompares};

  const auto fails_on_dtype = replace_always("XLA's kernel fails on this dtype");
  const auto overflows = replace_for_values(kOverflows);
  const auto ignores_attribute = replace_for_values("XLA's kernel does not follow its setting");
  const auto wrong_at_extremes =
      replace_for_values("XLA's kernel differs on operands at or beyond the ends of their range");
  const auto ignores_bound = replace_if_open(kIgnores, has_open_size);
  const auto wrong_along_axis = replace_if_open(kAlong, works_along_open_axis, kKeepAndWarn);
  const auto wrong_padding = replace_if_open(kAlong, pads_by_open_amounts, kKeepAndWarn);
  const auto fails_along_axis =
      report_if_open("XLA fails on a bounded size along its axis", has_open_size);
  const auto fails_on_two_bounds =
      report_if_open("XLA fails if two sizes are bounded here", multiplies_two_open_sizes);
  const auto fails_to_broadcast = when(has_clashing_shapes,
      Replacement{"XLA compares only shapes that broadcast", Verdict::kWrongIfBounded});
  const Replacement wrong_places{
      "XLA gives wrong places or crashes where a bounded size is involved",
      Verdict::kWrongIfBounded};
  const Replacement loses_bound{.why = "XLA finds no bound for this size",
                                .is_needed = gives_sizes};
  const Replacement wrong_result_size{
      "XLA fails on a bounded size here, or gets it wrong", {}, kKeep, makes_open_size};

  const auto drops_zero =
      correct_floats("XLA drops an addition of 0, so -0.0 would stay", signed_zero);
  // Half precision is computed in float32, whose last bit does not show.
  const Condition is_half = width_is("T", 2);
  const auto fuses = unless(is_half, when(decides_rounding,
      correct_floats("XLA merges it with the next op, and the last bit matters", exact_step)));
  const auto draws_nan =
      correct_nan(draw_among_finite, "XLA draws classes whose logits are not finite");

  const auto reads_padding = when(decides_size, Guard{sizes_of(0),
      "XLA ignores a bounded size here, and takes another size from the padding too",
      "take that size from shapes and constants, as with the maxlen of tf.sequence_mask"});
  // These kernels make a constant if they have nothing to move.
  const auto gathers_nothing = when(has_size(0), Guard{all_open_sizes, kIgnores});
  const auto padded_image =
      when(text_is("padding", "EXPLICIT"), Guard{sizes_of_image_or_filter, kFails});
  const Guard bounded_filter{sizes_of(1), kFails};

  const auto bounded_image =
      when(has_open_image, Warning{"XLA takes no bounded image with these settings"});
  const auto bfloat16_image = when(type_is("T", DataType::kBfloat16), bounded_image);
  const Warning bounded_list{"the lengths of its list cannot be bounded"};
  const auto runtime_cuts =
      when(has_size(-1), when(takes_constants_from_inputs, Warning{kKnownAtRunTime}));

  return {
      // Elementwise.
      {"Abs AddN BiasAdd Relu Select StopGradient", {exact}},
      {"Add AddV2", {when(adds_zero, drops_zero), fuses, exact, kBroadcasts, kSizeArithmetic}},
      {"AdjustHue AdjustSaturation ApproximateEqual LeftShift RightShift", {wrong_at_extremes}},
      {"Cast", {when(type_is("SrcT", tf::is_complex),
                     when(type_is("DstT", DataType::kBool), fails_on_dtype)),
                when(flag_is("Truncate", true), ignores_attribute),
                unless(type_is("DstT", is_real_float), rounds), exact, kSizeArithmetic}},
      {"Ceil Floor Rint TruncateDiv TruncateMod", {rounds}},
      {"ClipByValue", {wrong_at_extremes, exact}},
      {"Div RealDiv", {when(decides_tie, correct_floats(kInverts, exact_quotient)),
                       exact, kBroadcasts, kScales}},
      {"DivNoNan LogicalAnd LogicalOr SquaredDifference", {kBroadcasts}},
      {"FloorDiv", {loses_bound, rounds, kBroadcasts, kSizeArithmetic}},
      {"FloorMod", {loses_bound, rounds, kSizeArithmetic}},
      {"InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad",
       {when(type_is("T", tf::is_complex),
             replace_for_values("XLA's kernel conjugates other operands"))}},
      {"Identity Neg Pack Unpack", {exact, kSizeArithmetic}},
      {"Lgamma", {correct_floats("XLA's kernel is imprecise near its zeros", precise_log_gamma)}},
      {"Igamma Igammac Ndtri Zeta", {with(replace_for_values("XLA's kernel differs in corners"),
                                          &Replacement::keeps_gradient, true)}},
      {"Maximum Minimum", {unless(feeds_constant, correct_nan(elementwise_nan)),
                           exact, kBroadcasts, kSizeArithmetic}},
      {"Mul", {fuses, exact, kBroadcasts, kScales, kSizeArithmetic}},
      {"OnesLike", {ignores_bound}},
      {"Pow", {when(has_integers, overflows), kBroadcasts}},
      {"Relu6", {correct_nan(elementwise_nan), exact}},
      {"Round", {when(has_integers, fails_on_dtype), rounds}},
      {"SelectV2", {exact, kBroadcasts}},
      {"SeluGrad", {replace_for_values("XLA takes the other slope at 0")}},
      {"Square", {fuses, exact}},
      {"Sub", {when(subtracts_negative_zero, drops_zero), fuses,
               exact, kBroadcasts, kSizeArithmetic}},

      // Comparisons and rankings.
      {"ArgMax", {correct_nan(largest_number, kFindsNan), reads_padding, Constant{1}, compares}},
      {"ArgMin", {correct_nan(smallest_number, kFindsNan), reads_padding, Constant{1}, compares}},
      {"Bucketize InTopKV2 UpperBound", {wrong_at_extremes, compares}},
      {"Equal NotEqual", {when(flag_is("incompatible_shape_error", false), fails_to_broadcast),
                          compares, kBroadcasts}},
      {"Greater GreaterEqual Less LessEqual", {compares, kBroadcasts}},
      {"LowerBound Sign", {compares}},
      {"TopKV2", {Constant{1}, compares}},

      // Reductions and scans.
      {"All Any", {reads_padding, Constant{1}}},
      {"Cumprod", {fails_along_axis, Constant{1}}},
      {"Cumsum", {wrong_along_axis, Constant{1}, exact}},
      {"CumulativeLogsumexp", {fails_along_axis, Constant{1},
                               correct_nan(running_nan, "XLA treats NaN differently here")}},
      {"DenseBincount", {ignores_bound}},
      {"Max Min", {correct_nan(reduced_nan), reads_padding, Constant{1}, exact}},
      {"Mean", {when(has_integers, Correction{kOverflows, integer_mean}),
                unless(is_half, when(decides_tie, correct_floats(kInverts, exact_mean))),
                reads_padding, Constant{1}, exact}},
      {"Prod", {reads_padding, Constant{1}, kSizeArithmetic}},
      {"Sum", {reads_padding, Constant{1}, exact}},
      {"UnsortedSegmentMax UnsortedSegmentMin", {correct_nan(segment_nan), Constant{2}}},
      {"UnsortedSegmentProd UnsortedSegmentSum", {Constant{2}}},

      // Shapes and ranges.
      {"Bitcast", {when(changes_width, Guard{sizes_of(0), kFails})}},
      {"BroadcastArgs", {loses_bound}},
      {"BroadcastTo", {Constant{1}, exact, kNeedsUnitAxis}},
      {"ConcatOffset", {loses_bound, kSizeArithmetic}},
      {"Const", {kIsConstant}},
      {"ExpandDims", {Constant{1}, exact, kSizeArithmetic}},
      {"Fill", {Constant{0}}},
      {"LinSpace", {wrong_result_size, Constant{2}}},
      {"Range", {wrong_result_size, Constant{0}, Constant{1}, Constant{2}, kSizeArithmetic}},
      {"Rank", {kIsConstant, kSizeArithmetic}},
      // Gradients are full of reshapes from an unknown rank, and XLA fails on the few bad ones.
      {"Reshape", {when(type_is("Tshape", DataType::kInt64),
                        with(replace_if_open("XLA fails on an int64 shape with a bounded size",
                                             has_open_size, kKeepAndWarn),
                             &Replacement::otherwise, Verdict::kMayFailIfBounded)),
                   with(wrong_along_axis, &Replacement::otherwise, Verdict::kMayFailIfBounded),
                   when(differs_at_bounds, Warning{
                       "the reshape is ambiguous: its shapes differ in size at their bounds",
                       Verdict::kFails, "choose bounds that it divides evenly"}),
                   Constant{1}, exact, kSizeArithmetic}},
      {"Shape ShapeN Size", {kReadsShape, kSizeArithmetic}},
      {"SparseReshape", {kReplacementNeedsFixedSizes}},
      {"Squeeze", {when(names_no_axes, Guard{sizes_of(0),
                       "XLA ignores a bounded size here, and keeps it even if it is 1",
                       "name the axes to squeeze"}),
                   exact, kNeedsUnitAxis, kSizeArithmetic}},

      // Cutting, joining and moving.
      {"BatchToSpace SpaceToBatch", {ignores_bound, Rank{4}}},
      {"BatchToSpaceND SpaceToBatchND", {ignores_bound, Constant{1}, Constant{2}}},
      {"ConcatV2", {wrong_along_axis, Constant{-1}, exact, kSizeArithmetic}},
      {"ConjugateTranspose", {unless(type_is("T", tf::is_complex), fails_on_dtype)}},
      {"DepthToSpace SpaceToDepth", {wrong_along_axis, Rank{4}}},
      {"InvertPermutation MirrorPadGrad ReverseSequence", {ignores_bound}},
      {"MirrorPad", {ignores_bound, Constant{1}}},
      {"Pad", {wrong_padding, Constant{1}, exact}},
      {"PadV2", {wrong_padding, Constant{1}}},
      {"ReverseV2 Tile", {Constant{1}, exact}},
      // Even a roll by 0 fails.
      {"Roll", {replace_if_open(kAlong, has_open_size, kKeepAndWarn), Constant{2}}},
      {"Slice", {replace_if_open(kAlong, works_along_open_axis, kKeep),
                 exact, kSizeArithmetic, kSlices}},
      {"Split", {wrong_along_axis, runtime_cuts, Constant{0}, exact}},
      {"SplitV", {wrong_along_axis, runtime_cuts, Constant{1}, Constant{2}, exact}},
      {"StridedSlice", {wrong_along_axis, runtime_cuts, Constant{3},
                        exact, kSizeArithmetic, kSlices}},
      {"StridedSliceGrad", {wrong_along_axis, runtime_cuts, Constant{3},
                            when(may_spread_empty_slice, Correction{
                                "XLA gives the wrong shape for an empty slice", cut_to_shape})}},
      {"TensorStridedSliceUpdate", {Replacement{"XLA's kernel does not broadcast the update",
                                                Verdict::kMayFail}}},
      {"Transpose", {Constant{1}, exact, kEndsPatchGradient, kSizeArithmetic}},

      // Indexing.
      {"DynamicPartition", {Guard{sizes_of(0), kIgnores}}},
      {"DynamicStitch ParallelDynamicStitch", {Guard{sizes_of_stitched_indices, kFails}}},
      {"Gather", {gathers_nothing, Gather{sizes_of(0, 1)}}},
      {"GatherNd", {when(text_is("bad_indices_policy", "IGNORE"), ignores_attribute),
                    gathers_nothing, Gather{sizes_behind_indices}}},
      {"GatherV2", {gathers_nothing, Gather{sizes_beside_axis}, Constant{2},
                    exact, kSizeArithmetic}},
      {"OneHot", {when(width_is("TI", 1), overflows), Constant{1}}},
      {"ResourceGatherNd", {Equivalent{read_and_gather}}},
      {"ScatterNd", {wrong_result_size, Constant{2}}},
      {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", {kCountsData}},
      {"Where", {when(has_open_operand, wrong_places), when(must_hide_count, wrong_places),
                 kCountsData, kCountsMask}},

      // Matrices and signals.
      {"BatchMatMulV2", {fails_on_two_bounds, exact_product, kBroadcasts}},
      {"BatchMatMulV3", {fails_on_two_bounds}},
      {"Cholesky SelfAdjointEigV2", {Guard{sizes_of(0), kIgnores}}},
      {"Diag DiagPart MatrixDiag MatrixDiagV2 MatrixDiagV3 MatrixDiagPart MatrixDiagPartV2 "
       "MatrixDiagPartV3 MatrixSetDiag MatrixSetDiagV2 MatrixSetDiagV3", {ignores_bound}},
      {"Einsum", {fails_on_two_bounds, Guard{sizes_of_new_diagonal, kIgnores}}},
      {"FFT FFT2D FFT3D IFFT IFFT2D IFFT3D IRFFT IRFFT2D IRFFT3D RFFT RFFT2D RFFT3D",
       {Guard{sizes_of(0), kFails}}},
      {"MatMul", {fuses, exact_product, kScales}},
      {"TridiagonalSolve", {replace_for_values("XLA's kernel does not pivot")}},
      {"MatrixInverse MatrixSolve MatrixTriangularSolve", {Guard{sizes_of(0, -2), kFails}}},

      // Layers and images.
      {"AdjustContrastv2", {ignores_bound}},
      {"AvgPool MaxPoolV2", {wrong_along_axis, Rank{4}}},
      {"AvgPool3D MaxPool3D", {wrong_along_axis, Rank{5}}},
      {"Conv", {Guard{sizes_of_image_or_filter, kIgnores}}},
      {"Conv2D DepthwiseConv2dNative",
       {padded_image, bounded_filter, bfloat16_image, exact_product}},
      {"Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
       {Constant{0}}},
      {"Conv3D", {padded_image, bounded_filter, bfloat16_image}},
      {"ExtractImagePatches",
       {replace_always("XLA's kernel is slow and spreads a NaN over its window"), Rank{4}}},
      {"ExtractVolumePatches",
       {replace_always("XLA has no kernel for this op"), Rank{5}, kMisinfersRank}},
      {"FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel "
       "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4",
       {with(replace_for_values(
                 "XLA's kernel can round to the next step, and gives NaN for an empty range"),
             &Replacement::keeps_gradient, true)}},
      {"FakeQuantWithMinMaxVarsGradient FakeQuantWithMinMaxVarsPerChannelGradient",
       {correct_floats("XLA gives an empty range no gradient", empty_range_gradient)}},
      {"FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3",
       {unless(flag_is("is_training", false),
               with(replace_if_open("XLA corrects the variance for the bound's count of samples",
                                    has_open_size),
                    &Replacement::only_result, 2))}},
      {"LRN", {when(type_is("T", DataType::kHalf), fails_on_dtype), ignores_bound}},
      {"MaxPool", {wrong_along_axis, Rank{4}, exact}},
      {"MaxPool3DGrad", {replace_for_values("XLA gives the gradient to only one of equal maxima"),
                         Rank{5}}},
      {"MaxPool3DGradGrad", {replace_for_values("XLA adds up equal maxima"), Rank{5}}},
      {"MaxPoolGradGrad MaxPoolGradGradV2",
       {replace_for_values("XLA confuses maxima that are nearly equal"), Rank{4}}},
      {"NonMaxSuppressionV3 NonMaxSuppressionV4",
       {Replacement{"XLA's kernel fails if there are fewer boxes than are wanted",
                    Verdict::kMayFail}, Rank{2}}},
      {"ResizeBilinear", {replace_always("XLA gets some rows wrong, and ignores a bounded size"),
                          Rank{4}, Constant{1}}},
      {"ResizeBilinearGrad", {ignores_bound, Rank{4}}},
      {"ResizeNearestNeighbor",
       {replace_always("XLA has no kernel for its gradient"), Rank{4}, Constant{1}}},
      {"SoftmaxCrossEntropyWithLogits", {correct_nan(cross_entropy_nan)}},
      {"XlaConv XlaConvV2", {bounded_image}},

      // Random numbers.
      {"Multinomial", {draws_nan, Constant{1}}},
      {"RandomShuffle", {when(may_have_rows, Correction{
                             "XLA's order is correlated with the old one", shuffle_places})}},
      {"RandomStandardNormal RandomUniformInt TruncatedNormal", {Constant{0}}},
      {"RandomUniform", {when(width_is("dtype", 2), Correction{
                             "XLA's kernel can give 1", uniform_below_one}), Constant{0}}},
      {"StatelessMultinomial", {draws_nan}},

      // Lists, variables and control flow.
      {"CheckNumericsV2", {Equivalent{as_check_numerics}}},
      {"DeviceIndex", {replace_for_values("XLA takes the default branch, not the CPU's")}},
      {"DisableCopyOnRead", {Equivalent{as_identity}}},
      {"EmptyTensorList", {kMakesEmptyList}},
      {"If StatelessIf", {Equivalent{with_boolean_condition}}},
      {"RefSwitch Switch _SwitchN", {kIsSwitch}},
      {"StatelessWhile While", {kIsLoop}},
      {"TensorArraySplitV3 TensorListSplit", {when(varies(2), bounded_list)}},
      {"TensorArrayV3", {when(varies(0), bounded_list)}},
      {"TensorArrayWriteV3 TensorListSetItem", {kWritesList}},
      {"TensorListConcat", {Equivalent{concat_with_shape}}},
      {"TensorListConcatV2", {when(gives_lengths, Correction{
           "XLA gives its lengths the size of the bound", lengths_of_list})}},
      {"TensorListLength TensorListStack", {kReadsWholeList}},
      {"TensorListPopBack TensorListPushBack", {kResizesList}},
      {"VarHandleOp", {kRunsAtLoad}},
  };
  // clang-format on
}

}  // namespace

std::span<const Entry> row_of(std::string_view op) {
  static const auto table = [] {
    std::unordered_map<std::string_view, std::vector<Entry>> by_op;
    for (const auto& [ops, entries] : all_rows()) {
      for (const std::string_view name : split(ops, ' ')) {
        if (tf::find_op_def(name) == nullptr || !by_op.emplace(name, entries).second) {
          throw std::logic_error(fmt::format("{} is no op, or has two rows", name));
        }
      }
    }
    return by_op;
  }();
  const auto found = table.find(op);
  return found == table.end() ? std::span<const Entry>() : found->second;
}

bool has_property(const NodeDef& node, Property property) {
  return find_entry<Property>(node, [&](Property each) { return each == property; }) != nullptr;
}

Ints constant_operands(const NodeDef& node) {
  Ints operands;
  for (const Entry& entry : row_of(node.op)) {
    if (const auto* constant = std::get_if<Constant>(&entry)) operands.push_back(constant->operand);
  }
  return operands;
}

std::optional<int64_t> operand_rank(const NodeDef& node) {
  const Rank* entry = find_entry<Rank>(node);
  return entry != nullptr ? std::optional(entry->rank) : std::nullopt;
}

std::optional<std::string> missing_kernel(const NodeView& node) {
  const std::string& op = node.def.op;
  // These are gone by the time that kernels are looked for.
  if (op == "Placeholder" || op == "PlaceholderV2" || op.starts_with("TPU")) return std::nullopt;
  if (node.flag("resize_if_index_out_of_bounds") || node.flag("dynamic_size")) {
    return "XLA's lists cannot grow";
  }
  const std::span<const tf::Kernel> kernels = tf::kernels_of(op);
  if (kernels.empty()) return "XLA has no kernel for this op";
  for (const tf::Kernel& kernel : kernels) {
    const tf::AttrValue* type = node.def.find(kernel.attr);
    if (type != nullptr && !type->types.empty() && !includes(kernel.under_xla, type->types[0])) {
      return fmt::format("XLA has no kernel for {}", name_of(type->types[0]));
    }
  }
  return std::nullopt;
}

}  // namespace tensorferry::xla
