# weft_unite_folders(DIRECTORY): below it, a target's files in one folder are compiled as one. That saves a third
# of the time, but their private names must differ, which scripts/check_private_names.py holds.
#
# It is only for tests. What one file includes can change what a name means in the next, without a word.

function(weft_unite_folders_of target directory)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^[^/].*[.]cpp$")
  list(LENGTH sources count)
  if(count LESS 2)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "of/${folder}" group)
    set_source_files_properties(${directory}/${source} DIRECTORY ${directory} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

function(weft_unite_folders directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    weft_unite_folders_of(${target} ${directory})
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    weft_unite_folders(${child})
  endforeach()
endfunction()
