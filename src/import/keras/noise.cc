#include "import/keras/noise.h"

#include "import/lowering/distributions.h"
#include "import/lowering/random.h"

namespace tensorferry::keras {
namespace {

/// From the layer's SeedGenerator, which no file holds: a loaded model starts it anew.
std::optional<lowering::RandomStream> next_stream(const LayerCall& layer) {
  if (!layer.is_keras3() || !layer.setting("seed").is_number_integer()) return std::nullopt;
  Builder& b = layer.import().builder();
  const std::string key =
      layer.session().state_names.try_emplace(layer.stored().identity, layer.path()).first->second +
      "/seed_generator_draws";
  State& state = layer.import().state();
  if (layer.session().creates_state) state.try_emplace(key, b.full(DType::kI64, {1}, 0));
  const auto kept = state.find(key);
  require(kept != state.end(), "the state of its seed is not known");
  const Value draws = kept->second.tensor();
  kept->second = draws + 1;
  const Value seed = b.concat({b.vector({layer.integer("seed")}), draws}, 0);
  return {{lowering::philox_for_seed(b, b.apply(Op::kFloorMod, seed, INT32_MAX - 1), false)}};
}

}  // namespace

Value uniform_noise(const LayerCall& layer, const Type& type) {
  const auto stream = next_stream(layer);
  return stream ? draw_uniform(layer.import().builder(), *stream, type)
                : lowering::random_uniform(layer.import(), type.dtype, type.shape);
}

Value normal_noise(const LayerCall& layer, const Type& type) {
  const auto stream = next_stream(layer);
  return stream ? draw_normal(layer.import().builder(), *stream, type)
                : lowering::random_normal(layer.import(), type.dtype, type.shape);
}

}  // namespace tensorferry::keras
