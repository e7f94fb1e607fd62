# `cmake --install` and the Debian package. The package's dependencies are read off the program,
# so it suits the release that it was built on.
include(GNUInstallDirs)
install(TARGETS clickodds)

include(CMakePackageConfigHelpers)
set(cmake_files ${CMAKE_INSTALL_LIBDIR}/cmake/clickodds)
install(TARGETS library EXPORT clickodds-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT clickodds-config NAMESPACE clickodds:: DESTINATION ${cmake_files})
write_basic_package_version_file(clickodds-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/clickodds-config-version.cmake DESTINATION ${cmake_files})
file(RELATIVE_PATH libdir_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(server/library/clickodds.pc.in clickodds.pc @ONLY)
# pkg-config prefers this one, so that PKG_CONFIG_PATH=build finds the library before it is installed.
file(CONFIGURE OUTPUT clickodds-uninstalled.pc @ONLY CONTENT [[
Name: clickodds
Description: libclickodds in its build folder
Version: @PROJECT_VERSION@
Libs: -L@PROJECT_BINARY_DIR@ -lclickodds
Cflags: -I@PROJECT_SOURCE_DIR@/server/library
]])
install(FILES ${PROJECT_BINARY_DIR}/clickodds.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(FILES docker/systemd/clickodds.service DESTINATION lib/systemd/system)
install(FILES docker/clickodds.toml docker/prometheus/alerts.yml docker/grafana/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/clickodds)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(arrow_libraries)
  # No package of the system has these, so they go along, where only this program looks.
  install(FILES ${arrow_libraries} DESTINATION lib/clickodds)
  # One path serves the installed program and the built one. CMake would end a path that it means to
  # rewrite with an empty entry, which makes the loader search the working directory.
  file(CREATE_LINK ${CLICKODDS_PYARROW} ${PROJECT_BINARY_DIR}/clickodds-arrow SYMBOLIC)
  set_target_properties(clickodds PROPERTIES BUILD_WITH_INSTALL_RPATH ON
                        INSTALL_RPATH "$ORIGIN/../lib/clickodds;$ORIGIN/clickodds-arrow")
  file(GLOB arrow_licenses ${CLICKODDS_PYARROW}-*.dist-info/licenses/*)
  install(FILES ${arrow_licenses} DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The clickodds maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libcurl4)  # It is loaded only to follow a learner.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A daemon that learns click probabilities from a stream of ad events and serves
them over HTTP, with commands that learn from logs and from count tables, and
libclickodds, which scores inside a bidder.")
include(CPack)
