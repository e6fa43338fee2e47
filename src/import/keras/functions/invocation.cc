#include "import/keras/functions/invocation.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>

#include "import/keras/dtype_policy.h"
#include "ir/axes.h"
#include "support/text.h"

namespace tensorferry::keras {
namespace {

Argument constant_argument(const Json& constant) {
  Argument argument;
  argument.constant = &constant;
  return argument;
}

/// Hands out the arguments of a call, each once.
class Binder {
 public:
  explicit Binder(const LayerCall& layer) : rest_(layer.arguments()) {
    if (layer.is_keras3()) {
      for (const auto& [key, value] : layer.stored().config.items()) {
        rest_.named.emplace(key, constant_argument(layer.setting(key)));
      }
    }
    rest_.named.erase("name");
  }

  Argument take(const Formal& formal) {
    if (formal.kind == Formal::Kind::kOtherPositional) return take_other_positional();
    if (formal.kind == Formal::Kind::kOtherNamed) return take_other_named();
    std::optional<Argument> found;
    if (!formal.is_keyword_only && !rest_.positional.empty()) {
      found = std::move(rest_.positional.front());
      rest_.positional.erase(rest_.positional.begin());
    }
    for (const std::string_view name : formal.names) {
      const auto named = rest_.named.extract(std::string(name));
      if (named && (!found || found->is_none())) found = named.mapped();
    }
    if (found) return *found;
    if (formal.fallback) return constant_argument(*formal.fallback);
    refuse("the file does not record its argument '{}'", formal.names.front());
  }

  void require_all_taken() const {
    require(rest_.positional.empty(), "it is called with more arguments than it is known to take");
    for (const auto& [name, given] : rest_.named) {
      require(given.is_none(), "its argument '{}' is not known", name);
    }
  }

 private:
  Argument take_other_positional() {
    Argument list;
    list.kind = Nest::kList;
    list.items = std::exchange(rest_.positional, {});
    return list;
  }

  Argument take_other_named() {
    Argument dict;
    dict.kind = Nest::kDict;
    for (const auto& [name, given] : std::exchange(rest_.named, {})) {
      dict.keys.push_back(name);
      dict.items.push_back(given);
    }
    return dict;
  }

  Arguments rest_;
};

Setting setting_of(const Json& value, std::string_view name) {
  Setting setting;
  for (const Json& item : value.is_array() ? value : Json::array({value})) {
    if (item.is_string()) {
      setting.strings.push_back(as_text(item, name));
      const ElementType type = element_type_named(setting.strings.back());
      if (type.held) setting.types.push_back(type);
      continue;
    }
    setting.floats.push_back(static_cast<float>(as_real(item, name)));
    if (item.is_number_integer() || item.is_boolean()) {
      setting.ints.push_back(item.is_boolean() ? int64_t{item.get<bool>()} : item.get<int64_t>());
    }
  }
  return setting;
}

}  // namespace

Invocation::Invocation(const LayerCall& layer, std::string_view signature)
    : layer_(&layer),
      formals_(std::make_shared<const std::vector<Formal>>(parse_signature(signature))) {
  Binder binder(layer);
  for (const Formal& formal : formals()) {
    parameters_.emplace_back(layer.import().builder(), formal.names.front(), binder.take(formal));
  }
  binder.require_all_taken();
}

const Parameter& Invocation::operator[](std::string_view name) const {
  const auto found = std::ranges::find(parameters_, name, &Parameter::name);
  if (found == parameters_.end()) throw std::logic_error(fmt::format("no parameter '{}'", name));
  return *found;
}

Parameters Invocation::first(int count) const { return tensorferry::part(parameters_, 0, count); }

Invocation Invocation::part(size_t which) const {
  Invocation real = *this;
  real.parameters_.front() = parameters_.front().part(which);
  return real;
}

void define(Registry& registry, std::string_view names, std::string_view signature,
            const Implementation& implementation, std::string_view limits) {
  const auto translate = [=](Builder& b, const LayerCall& layer) {
    return implementation(b, Invocation(layer, signature));
  };
  for (const std::string_view name : split(names, ' ')) {
    registry.add(name, translate, {.limits = limits});
  }
}

Implementation partwise(const Implementation& linear) {
  return [linear](Builder& b, const Invocation& call) {
    if (!call[0].is_tensor() || !any_is_complex({call[0].operand()})) return linear(b, call);
    Operands results = linear(b, call.part(0));
    const Operands imaginary = linear(b, call.part(1));
    for (size_t i = 0; i < results.size(); ++i) {
      results[i] = Operand::complex(results[i].tensor(), imaginary[i].tensor());
    }
    return results;
  };
}

std::string in_capitals(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

Operands tensorflow_op(const LayerCall& layer, std::string_view op, Operands operands,
                       const Attributes& attributes) {
  Settings settings;
  for (const auto& [name, value] : attributes) {
    if (!value.is_null()) settings.emplace(name, setting_of(value, name));
  }
  return layer.session().tensorflow.translate(
      {std::string(op), layer.path()}, SourceOp(layer.import(), layer.path(), std::move(operands)),
      settings);
}

Value tensorflow_value(const LayerCall& layer, std::string_view op, Operands operands,
                       const Attributes& attributes) {
  return tensorflow_op(layer, op, std::move(operands), attributes).front().tensor();
}

}  // namespace tensorferry::keras
