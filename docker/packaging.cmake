# `cmake --install` and the Debian package. The package's dependencies are read off the program,
# so it suits the release that it was built on.
include(GNUInstallDirs)
install(TARGETS clickodds)
install(FILES docker/systemd/clickodds.service DESTINATION lib/systemd/system)
install(FILES docker/clickodds.toml docker/prometheus/alerts.yml docker/grafana/dashboard.json
        DESTINATION ${CMAKE_INSTALL_DATADIR}/clickodds)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

if(arrow_libraries)
  # No package of the system has these, so they go along, where only this program looks.
  install(FILES ${arrow_libraries} DESTINATION lib/clickodds)
  set_target_properties(clickodds PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/clickodds")
  file(GLOB arrow_licenses ${CLICKODDS_PYARROW}-*.dist-info/licenses/*)
  install(FILES ${arrow_licenses} DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The clickodds maintainers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "A daemon that learns click probabilities from a stream of ad events and serves
them over HTTP, with commands that learn from logs and from count tables.")
include(CPack)
