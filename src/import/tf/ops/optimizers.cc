// Optimizers. Each update rule serves a dense and a sparse op, for resources and for TF1 variables.
#include <algorithm>
#include <array>

#include "import/tf/registry.h"
#include "ir/axes.h"
#include "ir/families/indexing.h"

namespace tensorferry::tf {
namespace {

/// One step for a variable, or for some of its rows.
struct Step {
  Builder& b;
  const SourceNode& node;
  /// The variable and its slots, and then the op's other operands but for any indices.
  Values operands;

  template <size_t kCount>
  [[nodiscard]] std::array<Value, kCount> take() const {
    require(operands.size() == kCount, "it has {} operands, not {}", operands.size(), kCount);
    std::array<Value, kCount> all;
    std::ranges::copy(operands, all.begin());
    return all;
  }
  [[nodiscard]] Value root(Value x) const { return b.apply(Op::kSqrt, x); }
  [[nodiscard]] Value sign(Value x) const { return b.apply(Op::kSign, x); }
  /// Moves x towards 0 by `amount`, if that is positive, and no further.
  [[nodiscard]] Value shrunk(Value x, Value amount) const {
    return sign(x) * b.max(b.apply(Op::kAbs, x) - b.max(amount, 0), 0);
  }
};

Value moving_mean(Value mean, Value sample, Value decay) {
  return mean + (sample - mean) * (1 - decay);
}

// Each rule gives the new variable and its new slots.

Values gradient_descent(const Step& s) {
  const auto [x, rate, dx] = s.take<3>();
  return {x - dx * rate};
}

Values momentum(const Step& s) {
  const auto [x, old, rate, dx, decay] = s.take<5>();
  const Value speed = old * decay + dx;
  return {x - (s.node.flag("use_nesterov") ? dx + speed * decay : speed) * rate, speed};
}

Values keras_momentum(const Step& s) {
  const auto [x, old, rate, dx, decay] = s.take<5>();
  const Value speed = old * decay - dx * rate;
  return {x + (s.node.flag("use_nesterov") ? speed * decay - dx * rate : speed), speed};
}

Values adadelta(const Step& s) {
  const auto [x, old_squares, moves, rate, decay, epsilon, dx] = s.take<7>();
  const Value squares = old_squares * decay + dx * dx * (1 - decay);
  const Value move = s.root(moves + epsilon) / s.root(squares + epsilon) * dx;
  return {x - move * rate, squares, moves * decay + move * move * (1 - decay)};
}

Value with_square(const Step& s, Value squares, Value dx) {
  return s.node.flag("update_slots", true) ? squares + dx * dx : squares;
}

Values adagrad(const Step& s) {
  const auto [x, old, rate, dx] = s.take<4>();
  const Value squares = with_square(s, old, dx);
  return {x - dx * rate / s.root(squares), squares};
}

Values adagrad_v2(const Step& s) {
  const auto [x, old, rate, epsilon, dx] = s.take<5>();
  const Value squares = with_square(s, old, dx);
  return {x - dx * rate / (s.root(squares) + epsilon), squares};
}

Values adagrad_dual_averaging(const Step& s) {
  const auto [x, old_sum, old_squares, dx, rate, l1, l2, count] = s.take<8>();
  const Value steps = s.b.cast(count, x.dtype());
  const Value sum = old_sum + dx;
  const Value squares = old_squares + dx * dx;
  return {-rate * s.shrunk(sum, steps * l1) / (l2 * steps * rate + s.root(squares)), sum, squares};
}

Value proximal_step(const Step& s, Value x, Value dx, Value rate, Value l1, Value l2) {
  return s.shrunk(x - dx * rate, rate * l1) / (1 + l2 * rate);
}

Values proximal_gradient_descent(const Step& s) {
  const auto [x, rate, l1, l2, dx] = s.take<5>();
  return {proximal_step(s, x, dx, rate, l1, l2)};
}

Values proximal_adagrad(const Step& s) {
  const auto [x, old, rate, l1, l2, dx] = s.take<6>();
  const Value squares = old + dx * dx;
  return {proximal_step(s, x, dx, rate / s.root(squares), l1, l2), squares};
}

/// The second version has an operand more, for the shrinkage, before the last.
Values ftrl(const Step& given) {
  Step s = given;
  Value shrinkage;
  if (s.operands.size() == 9) {
    shrinkage = s.operands[7];
    s.operands.erase(s.operands.begin() + 7);
  }
  const auto [x, old_squares, old_linear, dx, rate, l1, l2, power] = s.take<8>();
  const Value squares = old_squares + dx * dx;
  const auto scale = [&](Value sum) {
    return power.single_number() == -0.5 ? s.root(sum) : s.b.apply(Op::kPow, sum, -power);
  };
  // The linear term may be kept multiplied by the rate, which can then be 0.
  const bool is_scaled = s.node.flag("multiply_linear_by_lr");
  const auto scaled = [&](Value term) { return is_scaled ? term * rate : term; };
  const auto unscaled = [&](Value term) { return is_scaled ? term : term / rate; };
  const Value pull = shrinkage ? dx + 2 * shrinkage * x : dx;
  const Value linear =
      old_linear + scaled(pull) - unscaled(scale(squares) - scale(old_squares)) * x;
  const Value best =
      (scaled(l1) * s.sign(linear) - linear) / (unscaled(scale(squares)) + scaled(2 * l2));
  return {s.b.select(s.b.less(scaled(l1), s.b.apply(Op::kAbs, linear)), best, 0), squares, linear};
}

Value unbiased_rate(const Step& s, Value rate, Value power1, Value power2) {
  return rate * s.root(1 - power2) / (1 - power1);
}

Values adam(const Step& s) {
  const auto [x, old_m, old_v, power1, power2, rate, beta1, beta2, epsilon, dx] = s.take<10>();
  const Value m = moving_mean(old_m, dx, beta1);
  const Value v = moving_mean(old_v, dx * dx, beta2);
  const Value way = s.node.flag("use_nesterov") ? dx * (1 - beta1) + m * beta1 : m;
  return {x - way * unbiased_rate(s, rate, power1, power2) / (s.root(v) + epsilon), m, v};
}

Values amsgrad(const Step& s) {
  const auto [x, old_m, old_v, old_peak, power1, power2, rate, beta1, beta2, epsilon, dx] =
      s.take<11>();
  const Value m = moving_mean(old_m, dx, beta1);
  const Value v = moving_mean(old_v, dx * dx, beta2);
  const Value peak = s.b.max(old_peak, v);
  return {x - m * unbiased_rate(s, rate, power1, power2) / (s.root(peak) + epsilon), m, v, peak};
}

Values adamax(const Step& s) {
  const auto [x, old_m, old_peak, power1, rate, beta1, beta2, epsilon, dx] = s.take<9>();
  const Value m = moving_mean(old_m, dx, beta1);
  const Value peak = s.b.max(old_peak * beta2, s.b.apply(Op::kAbs, dx));
  return {x - m / (peak + epsilon) * (rate / (1 - power1)), m, peak};
}

Values rms_prop(const Step& s) {
  const auto [x, old_squares, old_speed, rate, rho, decay, epsilon, dx] = s.take<8>();
  const Value squares = moving_mean(old_squares, dx * dx, rho);
  const Value speed = old_speed * decay + dx * rate / s.root(squares + epsilon);
  return {x - speed, squares, speed};
}

Values centered_rms_prop(const Step& s) {
  const auto [x, old_mean, old_squares, old_speed, rate, rho, decay, epsilon, dx] = s.take<9>();
  const Value mean = moving_mean(old_mean, dx, rho);
  const Value squares = moving_mean(old_squares, dx * dx, rho);
  const Value speed = old_speed * decay + dx * rate / s.root(squares - mean * mean + epsilon);
  return {x - speed, mean, squares, speed};
}

/// AddSign and PowerSign go further where the gradient has the sign of its mean.
Values sign_descent(const Step& s) {
  const auto [x, old, rate, base, sign_decay, beta, dx] = s.take<7>();
  const Value m = old * beta + dx * (1 - beta);
  const Value agreement = sign_decay * s.sign(dx) * s.sign(m);
  const Value gain =
      s.node.op().ends_with("AddSign") ? base + agreement : s.b.apply(Op::kExp, base * agreement);
  return {x - rate * gain * dx, m};
}

using UpdateRule = Values (*)(const Step&);

/// As those of tf.unique are, through which optimizers pass their indices.
bool are_distinct(Value indices) {
  while (indices.is(Op::kCast) && is_index(indices.input(0).dtype())) indices = indices.input(0);
  if (!indices.is(Op::kGather)) return false;
  const Value first = indices.input(1);
  return first.is(Op::kUnique) && first.index == 0 && first.input(0) == indices.input(0);
}

/// Updates the rows at `indices`. One that is named again is updated again, in a later round.
Values update_rows(UpdateRule rule, const Step& whole, int64_t variable_count, Value indices) {
  Builder& b = whole.b;
  const Values settings = part(whole.operands, variable_count, std::ssize(whole.operands));
  const auto update = [&](Values variables, Value is_due) {
    Values rows;
    for (const Value variable : variables) rows.push_back(b.gather(variable, indices, 0));
    rows = rule({b, whole.node, chain(rows, settings)});
    for (int64_t i = 0; i < variable_count; ++i) {
      Value& x = variables[i];
      const Value changed = b.assume(rows[i], chain(indices.shape(), part(x.shape(), 1, x.rank())));
      x = is_due ? scatter_valid_rows(b, x, indices, is_due, changed, Combine::kReplace)
                 : scatter_rows(b, x, indices, changed, Combine::kReplace);
    }
    return variables;
  };
  const Values variables = part(whole.operands, 0, variable_count);
  if (are_distinct(indices)) return update(variables, {});

  const Dim count = indices.dim(0);
  const auto round = [&](const Values& now) {
    const Value waits = now.back();
    const Value earliest = scatter_rows(b, b.full(DType::kI64, {now[0].dim(0)}, count), indices,
                                        b.select(waits, b.iota(count), count), Combine::kMin);
    const Value is_due = b.equal(b.gather(earliest, indices, 0), b.iota(count));
    const Value left = waits & ~is_due;
    return chain({b.reduce(Op::kReduceMax, left, {0})},
                 update(part(now, 0, variable_count), is_due), {left});
  };
  return b.while_loop(b.less(0, b.scalar(DType::kI64, count)),
                      chain(variables, {b.full(DType::kBool, {count}, 1)}), round);
}

Translator applying(UpdateRule rule, int64_t variable_count) {
  return [=](Builder& b, const SourceNode& node) {
    Step step{b, node, {}};
    for (int64_t i = 0; i < variable_count; ++i) {
      step.operands.push_back(node.import().read(node.operand(i)).tensor());
    }
    Values settings = node.inputs(variable_count, node.input_count());
    Value indices;
    if (node.op().find("Sparse") != std::string::npos) {
      const auto found = std::ranges::find_if(settings, is_index, &Value::dtype);
      require(found != settings.end() && found->rank() == 1, "its indices are not a vector");
      indices = *found;
      settings.erase(found);
    }
    step.operands = chain(step.operands, settings);
    const Values updated = indices ? update_rows(rule, step, variable_count, indices) : rule(step);
    for (int64_t i = 0; i < variable_count; ++i) {
      node.import().write(node.operand(i), b.assume(updated[i], step.operands[i].shape()));
    }
    return node.operand(0);
  };
}

}  // namespace

void register_optimizer_ops(Registry& ops) {
  const auto add = [&](std::initializer_list<std::string_view> names, UpdateRule rule, int slots) {
    ops.add(names, applying(rule, slots + 1), {.writes = true, .limits = "no complex numbers"});
  };
  // clang-format off
  add({"ApplyGradientDescent", "ResourceApplyGradientDescent"}, gradient_descent, 0);
  add({"ApplyMomentum", "ResourceApplyMomentum",
       "SparseApplyMomentum", "ResourceSparseApplyMomentum"}, momentum, 1);
  add({"ResourceApplyKerasMomentum", "ResourceSparseApplyKerasMomentum"}, keras_momentum, 1);
  add({"ApplyAdadelta", "ResourceApplyAdadelta",
       "SparseApplyAdadelta", "ResourceSparseApplyAdadelta"}, adadelta, 2);
  add({"ApplyAdagrad", "ResourceApplyAdagrad",
       "SparseApplyAdagrad", "ResourceSparseApplyAdagrad"}, adagrad, 1);
  add({"ApplyAdagradV2", "ResourceApplyAdagradV2",
       "SparseApplyAdagradV2", "ResourceSparseApplyAdagradV2"}, adagrad_v2, 1);
  add({"ApplyAdagradDA", "ResourceApplyAdagradDA",
       "SparseApplyAdagradDA", "ResourceSparseApplyAdagradDA"}, adagrad_dual_averaging, 2);
  add({"ApplyProximalGradientDescent", "ResourceApplyProximalGradientDescent",
       "SparseApplyProximalGradientDescent", "ResourceSparseApplyProximalGradientDescent"},
      proximal_gradient_descent, 0);
  add({"ApplyProximalAdagrad", "ResourceApplyProximalAdagrad",
       "SparseApplyProximalAdagrad", "ResourceSparseApplyProximalAdagrad"}, proximal_adagrad, 1);
  add({"ApplyFtrl", "ResourceApplyFtrl", "SparseApplyFtrl", "ResourceSparseApplyFtrl",
       "ApplyFtrlV2", "ResourceApplyFtrlV2", "SparseApplyFtrlV2", "ResourceSparseApplyFtrlV2"},
      ftrl, 2);
  add({"ApplyAdam", "ResourceApplyAdam"}, adam, 2);
  add({"ResourceApplyAdamWithAmsgrad"}, amsgrad, 3);
  add({"ApplyAdaMax", "ResourceApplyAdaMax"}, adamax, 2);
  add({"ApplyRMSProp", "ResourceApplyRMSProp",
       "SparseApplyRMSProp", "ResourceSparseApplyRMSProp"}, rms_prop, 2);
  add({"ApplyCenteredRMSProp", "ResourceApplyCenteredRMSProp",
       "SparseApplyCenteredRMSProp", "ResourceSparseApplyCenteredRMSProp"}, centered_rms_prop, 3);
  add({"ApplyAddSign", "ResourceApplyAddSign",
       "ApplyPowerSign", "ResourceApplyPowerSign"}, sign_descent, 1);
  // clang-format on
}

}  // namespace tensorferry::tf
