#include "import/common/bundle.h"

#include <sstream>

#include "ir/axes.h"

namespace tensorferry {
namespace {

// A name is this and the form. Then, for each member: its kind, how many parts it has, how long
// its own name is, and that name.
constexpr char kBundleMark = '{';

}  // namespace

bool is_bundle(const Operand& operand) {
  return operand.kind == Operand::Kind::kList && operand.name.starts_with(kBundleMark);
}

bool is_bundle(const Operand& operand, Bundle::Form form) {
  return is_bundle(operand) && operand.name[1] == static_cast<char>(form);
}

std::optional<Bundle> Bundle::of(const Operand& operand) {
  if (!is_bundle(operand)) return std::nullopt;
  Bundle bundle{static_cast<Form>(operand.name[1]), {}};
  std::istringstream forms(operand.name.substr(2));
  int kind = 0;
  int64_t count = 0;
  int64_t length = 0;
  for (int64_t first = 0; forms >> kind >> count >> length; first += count) {
    std::string name(length, ' ');
    forms.ignore().read(name.data(), length);
    bundle.members.emplace_back(static_cast<Operand::Kind>(kind),
                                part(operand.parts, first, first + count), name);
  }
  return bundle;
}

Operand Bundle::operand() const {
  Operand whole(Operand::Kind::kList, {}, {kBundleMark, static_cast<char>(form)});
  for (const Operand& member : members) {
    if (member.failed()) throw InheritedFailure{{member}};
    whole.name += fmt::format(" {} {} {}:{}", static_cast<int>(member.kind), member.parts.size(),
                              member.name.size(), member.name);
    whole.parts = chain(std::move(whole.parts), member.parts);
  }
  return whole;
}

}  // namespace tensorferry
