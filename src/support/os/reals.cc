#include "support/os/reals.h"

#include <charconv>

#ifndef __cpp_lib_to_chars
#include <locale.h>
#include <stdlib.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#include <cctype>
#include <cerrno>
#include <cmath>
#include <string>
#endif

namespace tensorferry::os {

std::errc parse_real(std::string_view text, double& value) {
#ifdef __cpp_lib_to_chars
  const char* first = text.data();
  const auto [stop, error] = std::from_chars(first, first + text.size(), value);
  return stop == first + text.size() ? error : std::errc::invalid_argument;
#else
  // strtod takes a leading space or plus, and hexadecimal, too.
  if (text.empty() || std::isspace(static_cast<unsigned char>(text.front())) != 0 ||
      text.front() == '+' || text.find_first_of("xX") != text.npos) {
    return std::errc::invalid_argument;
  }
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* stop = nullptr;
  errno = 0;
  const double parsed = strtod_l(terminated.c_str(), &stop, plain);
  if (stop != terminated.c_str() + text.size()) return std::errc::invalid_argument;
  if (errno == ERANGE && (parsed == 0 || std::isinf(parsed))) return std::errc::result_out_of_range;
  value = parsed;
  return {};
#endif
}

}  // namespace tensorferry::os
