#pragma once

#include <curl/curl.h>
#include <dlfcn.h>

#include "core/base/failure.hpp"

namespace clickodds {

/// libcurl's functions. It is loaded when it is first needed, so that libclickodds can score a
/// model file on a machine that does not have it.
class CurlApi {
  static void* load() {
    void* const library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw Failure("following a learner needs libcurl: {}", ::dlerror());
    return library;
  }

  template <class Function>
  Function* find(const char* name) const {
    void* const function = ::dlsym(library_, name);
    if (function == nullptr) throw Failure("libcurl has no {}", name);
    return reinterpret_cast<Function*>(function);
  }

  void* library_ = load();

 public:
  /// Throws Failure. The library then stays loaded.
  static const CurlApi& get() {
    static const CurlApi api;
    return api;
  }

  decltype(&curl_easy_init) easy_init = find<decltype(curl_easy_init)>("curl_easy_init");
  decltype(&curl_easy_setopt) easy_setopt = find<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(&curl_easy_perform) easy_perform =
      find<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(&curl_easy_getinfo) easy_getinfo =
      find<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(&curl_easy_strerror) easy_strerror =
      find<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(&curl_easy_cleanup) easy_cleanup =
      find<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
};

}  // namespace clickodds
