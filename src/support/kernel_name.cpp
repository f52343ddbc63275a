#include "support/kernel_name.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace gputime::support {
namespace {

/// The parameter list is the last pair of parentheses.
std::string_view remove_parameter_list(std::string_view signature) {
  int depth = 0;
  for (std::size_t index = signature.size(); index-- > 0;) {
    depth += (signature[index] == ')' ? 1 : 0) - (signature[index] == '(' ? 1 : 0);
    if (depth == 0) return signature[index] == '(' ? signature.substr(0, index) : signature;
  }
  return signature;
}

/// With -rdc=true, nvcc prefixes the symbol of a kernel that has internal linkage with
/// "__nv_static_<length>_<module identifier>_". The identifier contains the file's name, which may
/// itself contain "_Z".
/// @return The length of that prefix, or 0 if `symbol` has none.
std::size_t get_static_prefix_length(std::string_view symbol) {
  constexpr std::string_view marker = "__nv_static_";
  if (!symbol.starts_with(marker)) return 0;
  std::uint16_t identifier_length = 0;
  const auto [end, status] = std::from_chars(symbol.data() + marker.size(),
                                             symbol.data() + symbol.size(), identifier_length);
  const std::size_t length = static_cast<std::size_t>(end - symbol.data()) + identifier_length + 2;
  return status == std::errc{} && length < symbol.size() && symbol[length - 1] == '_' ? length : 0;
}

/// nvcc puts a static function that encloses a lambda in the namespace "_INTERNAL_<module
/// identifier>", which differs between builds.
void remove_internal_namespaces(std::string& name) {
  for (std::size_t index = 0; (index = name.find("_INTERNAL_", index)) != std::string::npos;) {
    const std::size_t end = name.find_first_of(":<>,( ", index);
    const bool starts_identifier = index == 0 || std::string_view{"<( "}.contains(name[index - 1]);
    if (starts_identifier && end != std::string::npos && name[end] == ':') {
      name.erase(index, end + 2 - index);
    } else {
      ++index;
    }
  }
}

}  // namespace

std::string demangle_kernel_name(const char* symbol) {
  symbol += get_static_prefix_length(symbol);
  // The demangler would take a C name such as "f" for a type.
  if (!std::string_view{symbol}.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> signature{
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free};
  if (!signature) return symbol;

  std::string name{remove_parameter_list(signature.get())};
  if (constexpr std::string_view return_type = "void "; name.starts_with(return_type)) {
    name.erase(0, return_type.size());
  }
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t index = 0; (index = name.find(anonymous, index)) != std::string::npos;) {
    name.erase(index, anonymous.size());
  }
  remove_internal_namespaces(name);
  return name;
}

}  // namespace gputime::support
