weft_python_test(scripts)
