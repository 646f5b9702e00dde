test('compile-fail', python, args: [files('check.py'), cpp.cmd_array()], suite: 'compile_fail', kwargs: compiling_script)
