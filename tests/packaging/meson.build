test('packaging', python, args: [files('check.py'), cpp.cmd_array()], suite: 'packaging', kwargs: compiling_script)
