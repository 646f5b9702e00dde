test('headers-layers', python, args: files('layers.py'), env: script_env, depends: no_target, suite: 'headers')
test('headers-alone', python, args: [files('alone.py'), cpp.cmd_array()], suite: 'headers', kwargs: compiling_script)
test(
  'headers-every', python,
  args: [files('alone.py'), cpp.cmd_array()],
  suite: 'long',
  kwargs: compiling_script + {'env': script_env + {'EVERY_HEADER': '1'}},
)
