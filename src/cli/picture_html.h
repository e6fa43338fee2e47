#pragma once

#include <string>
#include <string_view>

#include "api/drawing.h"

namespace tensorferry::cli {

/// A page that needs no other file. `model` is its title.
std::string drawing_html(const Drawing& drawing, const std::string& model);

/// web/picture as one page without data, which cmake/Picture.cmake puts together.
std::string_view picture_template();

}  // namespace tensorferry::cli
