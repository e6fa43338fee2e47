// What the page's worker calls.
#include <emscripten/bind.h>

#include <string>

#include "core/tasks.h"
#include "support/progress.h"

namespace {

std::string answer(const std::string& request, const emscripten::val& on_progress) {
  tensorferry::observe_progress(
      [on_progress](std::string_view step, double done) { on_progress(std::string(step), done); });
  return tensorferry::web::answer(request);
}

}  // namespace

EMSCRIPTEN_BINDINGS(core) { emscripten::function("answer", &answer); }
