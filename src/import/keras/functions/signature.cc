#include "import/keras/functions/signature.h"

#include <cctype>
#include <cmath>

#include "support/text.h"

namespace tensorferry::keras {
namespace {

Json parse_default(std::string_view text) {
  if (text == "None") return nullptr;
  if (text == "True" || text == "False") return text == "True";
  if (text == "-inf") return -HUGE_VAL;
  return std::isalpha(text.front()) != 0 ? Json(text) : Json::parse(text);
}

Formal parse_formal(std::string_view text) {
  Formal formal;
  if (const size_t sign = text.find('='); sign != std::string_view::npos) {
    formal.fallback = parse_default(text.substr(sign + 1));
    text = text.substr(0, sign);
  }
  if (const size_t colon = text.find(':'); colon != std::string_view::npos) {
    formal.annotation = text.substr(colon + 1);
    text = text.substr(0, colon);
  }
  if (text.starts_with('*')) {
    formal.kind =
        text.starts_with("**") ? Formal::Kind::kOtherNamed : Formal::Kind::kOtherPositional;
  }
  formal.names = split(text.substr(text.find_first_not_of('*')), '|');
  return formal;
}

}  // namespace

std::vector<Formal> parse_signature(std::string_view signature) {
  std::vector<Formal> formals;
  bool is_keyword_only = false;
  for (const std::string_view text : split(signature, ',')) {
    if (trim(text) == "*") {
      is_keyword_only = true;
    } else {
      formals.push_back(parse_formal(trim(text)));
      formals.back().is_keyword_only = is_keyword_only;
    }
  }
  return formals;
}

}  // namespace tensorferry::keras
