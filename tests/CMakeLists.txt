find_package(doctest CONFIG REQUIRED)
include(${doctest_DIR}/doctest.cmake)

file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(unit_tests ${unit_sources})
target_link_libraries(unit_tests PRIVATE server doctest::doctest)
target_compile_definitions(unit_tests PRIVATE CLICKODDS_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The code under test is optimized as it ships. The tests themselves only need to compile quickly.
target_compile_options(unit_tests PRIVATE -O0)
set_source_files_properties(unit/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
doctest_discover_tests(unit_tests PROPERTIES LABELS unit)

# The tests of `core` alone, which `./dev platform arm64` runs under an emulator.
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS unit/core/*.cpp)
add_executable(core_tests EXCLUDE_FROM_ALL unit/main.cpp ${core_sources})
target_link_libraries(core_tests PRIVATE proto doctest::doctest)
target_compile_options(core_tests PRIVATE -O0)

add_executable(bidder bidder.cpp)
target_include_directories(bidder PRIVATE ${PROJECT_SOURCE_DIR}/server/library)
target_link_libraries(bidder PRIVATE library Threads::Threads)
if(CLICKODDS_SANITIZE STREQUAL thread AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_link_options(bidder PRIVATE -fno-sanitize-link-c++-runtime)  # It has its own `new`.
endif()

if(CLICKODDS_SANITIZE STREQUAL thread)
  target_sources(clickodds PRIVATE c11_threads.cpp)
endif()

# Each Python file drives the real program and is one test, labelled with its folder's name.
# `e2e` needs only pytest; `./dev test --all` installs what `kafka` and `peers` need.
find_program(CLICKODDS_PYTHON python3 REQUIRED DOC "A Python that has pytest")
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */test_*.py)
# A file whose tests were all skipped counts as skipped, and ctest ends with a list of every skip.
set(skips ${CMAKE_CURRENT_BINARY_DIR}/skips.txt)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/CTestCustom.cmake @ONLY CONTENT [[
set(CTEST_CUSTOM_PRE_TEST "truncate --size 0 \"@skips@\"")
set(CTEST_CUSTOM_POST_TEST "cat \"@skips@\"")
]])
set(environment CLICKODDS=$<TARGET_FILE:clickodds> SANITIZE=${CLICKODDS_SANITIZE} SKIPS=${skips}
                PARQUET=$<BOOL:${CLICKODDS_PARQUET}> PYARROW=${CLICKODDS_PYARROW})
foreach(script ${scripts})
  get_filename_component(label ${script} DIRECTORY)
  add_test(NAME ${script} COMMAND ${CLICKODDS_PYTHON} -m pytest -q -rs -p no:cacheprovider ${script}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${script} PROPERTIES LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77
                       ENVIRONMENT "${environment}")
  if(label STREQUAL kafka)
    set_tests_properties(${script} PROPERTIES COST 100)  # They mostly wait, so they start first.
  endif()
endforeach()

# Built on request, by `./dev fuzz` with Clang and by `./dev bench`.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_custom_target(fuzzers)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE proto)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()
target_sources(fuzz_messages PRIVATE ../server/http/request_reader.cpp)

add_executable(bare_server EXCLUDE_FROM_ALL bench/bare_server.cpp)
target_link_libraries(bare_server PRIVATE Boost::headers Threads::Threads)
