# The stage already has the installed layout and finds its parts by relative paths, so installing is copying.
install(DIRECTORY ${WEFT_STAGE}/ DESTINATION . USE_SOURCE_PERMISSIONS)
