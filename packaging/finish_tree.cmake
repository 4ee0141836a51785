# CPack runs this when it has installed Weft in a temporary folder, and before it packs that.

set(root "${CPACK_TEMPORARY_DIRECTORY}")
set(prefix "${CPACK_PACKAGING_INSTALL_PREFIX}")
if(NOT CPACK_GENERATOR STREQUAL DEB)
  set(prefix "")
endif()

function(rewrite from to pattern replacement)
  file(READ "${root}${from}" text)
  string(REGEX REPLACE "${pattern}" "${replacement}" text "${text}")
  file(WRITE "${root}${to}" "${text}")
endfunction()

# link(PATH FILE): makes PATH a link to that FILE of the tree.
function(link path file)
  cmake_path(GET path PARENT_PATH folder)
  file(MAKE_DIRECTORY "${root}${folder}")
  file(RELATIVE_PATH target "${folder}" "${prefix}/${file}")
  file(CREATE_LINK "${target}" "${root}${path}" SYMBOLIC)
endfunction()

# uDAPL's registry names the folder that it was installed in.
set(registry ${prefix}/share/weft/dat.conf)
set(library /lib/libweft-dat.so.2)
if(NOT CPACK_GENERATOR STREQUAL DEB)
  rewrite(${registry} ${registry} "[^\n]*${library}[^\n]*\n" "")
  return()
endif()
rewrite(${registry} ${registry} "\"[^\"\n]*${library}" "\"${prefix}${library}")

# The usual names get a suffix, as Debian's other MPIs' do, and postinst offers them as alternatives.
file(GLOB commands RELATIVE "${root}${prefix}/bin" "${root}${prefix}/bin/*")
foreach(name IN LISTS commands)
  string(REGEX REPLACE "^mpi.*" "\\0.weft" shown ${name})
  link(/usr/bin/${shown} bin/${name})
endforeach()
file(GLOB pages RELATIVE "${root}${prefix}/share/man/man1" "${root}${prefix}/share/man/man1/*")
foreach(page IN LISTS pages)
  string(REGEX REPLACE "^mpi[^.]*" "\\0.weft" shown ${page})
  link(/usr/share/man/man1/${shown} share/man/man1/${page})
endforeach()
if(EXISTS "${root}${prefix}/share/bash-completion")
  foreach(name weft mpiexec.weft mpirun.weft)
    link(/usr/share/bash-completion/completions/${name} share/bash-completion/completions/weft)
  endforeach()
endif()
link(/usr/share/doc/weft share/doc/weft)
link(/usr/lib/cmake/Weft lib/cmake/Weft)
# pkg-config does not follow a link to find the file's own folder.
rewrite(${prefix}/lib/pkgconfig/weft.pc /usr/lib/pkgconfig/weft.pc "^prefix=[^\n]*" "prefix=${prefix}")

# What was made here has modes from the builder's umask.
execute_process(COMMAND chmod -R go=u-w "${root}" COMMAND_ERROR_IS_FATAL ANY)
