# Embeds the files that the dispatcher serves, as the table that dispatcher/api/assets.h declares: every file under
# dispatcher/dashboard/ at its path there, and the API's description at /openapi.json.

cmake_policy(VERSION 3.18)

# Appends the file to `rows`.
macro(assets_add path file)
  file(SHA1 ${file} sha)
  file(SIZE ${file} size)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  string(APPEND rows "    {\"/${path}\", \"\\\"${sha}\\\"\", {\"${bytes}\", ${size}}},\n")
endmacro()

function(assets_generate folder output)
  file(GLOB_RECURSE pages RELATIVE ${folder}/dashboard ${folder}/dashboard/*)
  set(rows "")
  foreach(page ${pages})
    assets_add(${page} ${folder}/dashboard/${page})
  endforeach()
  assets_add(openapi.json ${folder}/api/openapi.json)
  file(WRITE ${output} "#include \"dispatcher/api/assets.h\"\nconst struct asset embedded_assets[] = {\n${rows}    {0},\n};\n")
endfunction()

function(muster_embed_assets target folder)
  set(output ${PROJECT_BINARY_DIR}/generated/assets.c)
  file(GLOB_RECURSE pages CONFIGURE_DEPENDS ${folder}/dashboard/*)
  # The list is a dependency too, so that a deleted file leaves the table.
  file(CONFIGURE OUTPUT ${output}.list CONTENT "${pages}" @ONLY)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} -DOUTPUT=${output} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    DEPENDS ${pages} ${folder}/api/openapi.json ${output}.list ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMENT "Embedding the dashboard")
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  assets_generate(${FOLDER} ${OUTPUT})
endif()
