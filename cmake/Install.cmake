# The stage already has the installed layout and finds its parts by relative paths, so installing is copying.
# The modes are given, since the stage's depend on the builder's umask.
install(DIRECTORY ${WEFT_STAGE}/ DESTINATION .
        REGEX "/stage/(bin|libexec/weft)/[^/]+$"
        PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
install(FILES README.md DESTINATION share/doc/weft)
install(DIRECTORY docs examples DESTINATION share/doc/weft)

# Line tables are most of each file, and name the build's folder. Function names stay, for backtraces.
if(CMAKE_BUILD_TYPE STREQUAL Release)
  install(CODE "set(stage [[${WEFT_STAGE}]])
                set(strip [[${CMAKE_STRIP}]])")
  install(CODE [[
    file(GLOB_RECURSE binaries RELATIVE "${stage}" "${stage}/bin/*" "${stage}/libexec/*" "${stage}/lib/*.so*")
    foreach(binary IN LISTS binaries)
      if(NOT IS_SYMLINK "${stage}/${binary}")
        execute_process(COMMAND "${strip}" --strip-debug "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${binary}"
                        COMMAND_ERROR_IS_FATAL ANY)
      endif()
    endforeach()]])
endif()
