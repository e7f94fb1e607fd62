#include "server/status/page.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <array>

namespace clickodds {
namespace {

/// A format string, with places for the other two.
constexpr std::string_view page_markup =
#include "embedded/page.html.inc"
    ;

constexpr std::string_view page_style =
#include "embedded/page.css.inc"
    ;

// One module, in which each part may use those above it.
constexpr std::string_view page_script =
#include "embedded/text.js.inc"
//
#include "embedded/plots.js.inc"
//
#include "embedded/health.js.inc"
//
#include "embedded/panels.js.inc"
//
#include "embedded/models.js.inc"
//
#include "embedded/trial.js.inc"
//
#include "embedded/main.js.inc"
    ;

/// How a Content-Security-Policy names one inline script or style.
std::string policy_source(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::array<char, 2 * digest.size()> base64{};
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(base64.data()), digest.data(), digest.size());
  return fmt::format("'sha256-{}'", base64.data());
}

}  // namespace

Route status_page_route() {
  const std::string body = fmt::format(fmt::runtime(page_markup), fmt::arg("style", page_style),
                                       fmt::arg("script", page_script));
  // The page shows clients' text and holds an admin token, so the browser is told to run nothing
  // else, to call nobody else, and to refuse to parse any string as markup.
  const std::string headers = fmt::format(
      "Content-Security-Policy: default-src 'none'; script-src {}; style-src {}; "
      "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
      "frame-ancestors 'none'; require-trusted-types-for 'script'\r\nCache-Control: no-cache\r\n",
      policy_source(page_script), policy_source(page_style));
  return {"GET", "/", Role::anyone, [body, headers](Exchange& exchange) {
            exchange.response.content_type = "text/html; charset=utf-8";
            exchange.response.headers += headers;
            exchange.response.body = body;
          }};
}

}  // namespace clickodds
