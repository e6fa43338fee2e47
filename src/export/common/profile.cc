#include "export/common/profile.h"

#include "support/errors.h"

namespace tensorferry {
namespace {

bool allows(const Restriction* restriction, const Node& node, DType dtype) {
  return restriction == nullptr ||
         ((restriction->dtypes & dtypes(dtype)) != 0 &&
          (restriction->supports == nullptr || restriction->supports(node, dtype)));
}

class NarrowedTarget : public Target {
 public:
  NarrowedTarget(std::unique_ptr<Target> target, const Profile& profile)
      : target_(std::move(target)), profile_(profile), restrictions_{profile.add_restrictions} {}

  [[nodiscard]] std::string name() const override { return std::string(profile_.title); }

  [[nodiscard]] bool has_kernel(const Node& node, DType dtype) const override {
    if (lacks_loop(node)) return true;  // So that `adapt` can say why.
    return allows(&profile_.every_op, node, dtype) &&
           allows(restrictions_.find(node.op), node, dtype) && target_->has_kernel(node, dtype);
  }

  [[nodiscard]] Values adapt(Builder& b, const Node& node) const override {
    if (lacks_loop(node)) return without_loop(b, node);
    const auto restrictions = {&profile_.every_op, restrictions_.find(node.op)};
    for (const Restriction* each : restrictions) {
      if (each == nullptr || each->adapt == nullptr) continue;
      if (Values adapted = each->adapt(b, node); !adapted.empty()) return adapted;
    }
    for (const Restriction* each : restrictions) {
      if (each == nullptr) continue;
      if (Values fitted = fit_rank(b, node, each->ranks); !fitted.empty()) return fitted;
    }
    return target_->adapt(b, node);
  }

  [[nodiscard]] IntegerForm integer_form(const Node& node, DType dtype) const override {
    return target_->integer_form(node, dtype);
  }

  [[nodiscard]] int largest_weight(const Node& layer) const override {
    return target_->largest_weight(layer);
  }

 private:
  [[nodiscard]] bool lacks_loop(const Node& node) const {
    return node.op == Op::kWhile && !profile_.has_loops;
  }

  [[nodiscard]] Values without_loop(Builder& b, const Node& node) const {
    if (const Restriction* own = restrictions_.find(node.op);
        own != nullptr && own->adapt != nullptr) {
      if (Values adapted = own->adapt(b, node); !adapted.empty()) return adapted;
    }
    throw Refusal(fmt::format("{} has no loops, and the length of this one is open, depends on "
                              "data, or is too great to unroll",
                              profile_.title),
                  "if it follows from the sizes of the inputs, fix those with --shape; or cut "
                  "it away with --inputs or --outputs");
  }

  std::unique_ptr<Target> target_;
  const Profile& profile_;
  Restrictions restrictions_;
};

}  // namespace

std::unique_ptr<Target> narrow(std::unique_ptr<Target> target, const Profile& profile) {
  if (profile.add_restrictions == nullptr) return target;
  return std::make_unique<NarrowedTarget>(std::move(target), profile);
}

}  // namespace tensorferry
