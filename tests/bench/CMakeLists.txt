weft_python_test(bench IMPORTS ${PROJECT_SOURCE_DIR}/bench)
