test('docs', python, args: [files('check.py'), cpp.cmd_array()], suite: 'docs', kwargs: compiling_script)
