cmake_minimum_required(VERSION 3.25)
project(clickodds VERSION 3.3.0 LANGUAGES CXX
        DESCRIPTION "Online click prediction with negative sampling and calibrated probabilities")

option(CLICKODDS_KAFKA "Read events from Kafka and replicate the model through it" ON)
option(CLICKODDS_PARQUET "Read Parquet files, with Apache Arrow" OFF)
set(CLICKODDS_PYARROW "" CACHE PATH "The pyarrow folder of a wheel, to use in place of a system's Arrow")
option(CLICKODDS_TESTS "Build the tests" ON)
option(CLICKODDS_WERROR "Treat compiler warnings as errors" OFF)
set(CLICKODDS_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Fused multiply-adds would make a model depend on the processor that learned it.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi -ffp-contract=off
                    -fno-math-errno $<$<BOOL:${CLICKODDS_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC 12 raises these falsely: inside the standard library and Asio, and in unity builds.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-subobject-linkage -Wno-tsan)
else()
  # Clang finds one inside the stable_sort of GCC 12.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(CLICKODDS_SANITIZE)
  add_compile_options(-fsanitize=${CLICKODDS_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CLICKODDS_SANITIZE})
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(CURL 7.87 REQUIRED)  # The first that can give up on its resolver.
find_package(fmt CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS i18n uc)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(simdjson CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# One library for each layer, from every source file under its folder.
function(add_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/server/(main\\.cpp|follow/[^/]*|library/[^/]*)$")
  if(NOT CLICKODDS_KAFKA)
    list(FILTER sources EXCLUDE REGEX "/server/kafka/[^/]*$")
  endif()
  if(NOT CLICKODDS_PARQUET)
    list(FILTER sources EXCLUDE REGEX "/server/input/parquet_sheet\\.cpp$")
  endif()
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_layer(core Boost::headers fmt::fmt hwy::hwy PkgConfig::utf8proc PkgConfig::xxhash
          Threads::Threads)
add_layer(proto core ICU::i18n ICU::uc nlohmann_json::nlohmann_json simdjson::simdjson)
add_library(follow STATIC server/follow/feed_reader.cpp)
target_link_libraries(follow PUBLIC proto PRIVATE CURL::libcurl)
add_layer(server follow CLI11::CLI11 OpenSSL::SSL PkgConfig::zstd prometheus-cpp::core
          spdlog::spdlog tomlplusplus::tomlplusplus ZLIB::ZLIB)
target_compile_definitions(server PUBLIC CLICKODDS_VERSION="${PROJECT_VERSION}"
                           CLICKODDS_KAFKA=$<BOOL:${CLICKODDS_KAFKA}>
                           CLICKODDS_PARQUET=$<BOOL:${CLICKODDS_PARQUET}>)
if(CLICKODDS_SANITIZE AND NOT CLICKODDS_SANITIZE MATCHES fuzzer)
  # Optimizing instrumented templates takes longer than it saves the tests, except in `core`.
  target_compile_options(proto PRIVATE -O0)
  target_compile_options(follow PRIVATE -O0)
  target_compile_options(server PRIVATE -O0)
endif()
if(CLICKODDS_KAFKA)
  pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
  target_link_libraries(server PRIVATE PkgConfig::rdkafka)
endif()
if(CLICKODDS_PARQUET AND CLICKODDS_PYARROW)
  # Debian 12 has no Arrow, but Apache's wheel for Python has its headers and libraries.
  file(GLOB arrow_libraries ${CLICKODDS_PYARROW}/libparquet.so.* ${CLICKODDS_PYARROW}/libarrow.so.*)
  if(NOT arrow_libraries)
    message(FATAL_ERROR "${CLICKODDS_PYARROW} does not have Arrow's libraries")
  endif()
  target_include_directories(server SYSTEM PRIVATE ${CLICKODDS_PYARROW}/include)
  target_link_libraries(server PRIVATE ${arrow_libraries})
elseif(CLICKODDS_PARQUET)
  find_package(Parquet CONFIG REQUIRED)
  target_link_libraries(server PRIVATE Parquet::parquet_shared)
endif()
# Their libraries' headers are large, and define macros that no other file should see.
set_source_files_properties(core/features/row_hasher.cpp server/commands/config_file.cpp
                            server/input/parquet_sheet.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Builds a text file into the program: including "embedded/NAME.inc" gives it as a string literal.
function(embed path)
  file(READ ${path} text)
  get_filename_component(name ${path} NAME)
  file(CONFIGURE OUTPUT embedded/${name}.inc CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
endfunction()
embed(proto/openapi.yaml)
foreach(part page.html page.css text.js plots.js health.js panels.js models.js trial.js main.js)
  embed(server/status/${part})
endforeach()
target_include_directories(server SYSTEM PRIVATE ${PROJECT_BINARY_DIR})

add_executable(clickodds server/main.cpp)
target_link_libraries(clickodds PRIVATE server)

# libclickodds is linked from the same objects as the program, and takes only those that it needs. A
# unity build keeps the folders of `proto` apart, so that those for reading logs stay out of it.
add_library(library SHARED server/library/clickodds.cpp server/library/file_model.cpp)
target_link_libraries(library PRIVATE follow)
# It looks beside itself first, where a wheel or a jar has put the few libraries that it needs.
set_target_properties(library PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
target_link_options(library PRIVATE LINKER:--as-needed
                    LINKER:--version-script=${PROJECT_SOURCE_DIR}/server/library/exports.map)
set_target_properties(library PROPERTIES OUTPUT_NAME clickodds EXPORT_NAME clickodds SOVERSION 1
                      VERSION ${PROJECT_VERSION} PUBLIC_HEADER server/library/clickodds.h)
foreach(part core proto follow)
  set_target_properties(${part} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${part} PRIVATE -fno-semantic-interposition)
endforeach()
set_target_properties(proto PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(proto_sources proto SOURCES)
foreach(source ${proto_sources})
  string(REGEX REPLACE ".*/([^/]+)/[^/]+$" "\\1" folder ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()

include(docker/packaging.cmake)

if(CLICKODDS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
