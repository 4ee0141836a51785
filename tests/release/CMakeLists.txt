weft_python_test(release)
