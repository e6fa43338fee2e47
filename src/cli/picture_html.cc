#include "cli/picture_html.h"

#include "cli/picture_json.h"
#include "support/text.h"

namespace tensorferry::cli {

std::string drawing_html(const Drawing& drawing, const std::string& model) {
  Json data = drawing_json(drawing);
  data["model"] = model;
  const std::string text =
      data.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  // Only a '<' can end a script element or change how it is read, and only strings have one.
  const std::string inert = join_shown(split(text, '<'), std::identity(), "\\u003c");
  constexpr std::string_view kPlace = "{{drawing}}";
  std::string page(picture_template());
  return page.replace(page.find(kPlace), kPlace.size(), inert);
}

}  // namespace tensorferry::cli
