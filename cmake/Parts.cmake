# A folder is a part: all its sources but main.c form a static library, which the program and the unit tests link.

function(muster_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(muster_${folder} STATIC ${sources})
endfunction()

# Further arguments are libraries that only this program needs.
function(muster_program name folder)
  muster_library(${folder})
  target_link_libraries(muster_${folder} PUBLIC muster_common ${ARGN})
  add_executable(${name} ${folder}/main.c)
  target_link_libraries(${name} PRIVATE muster_${folder})
endfunction()
