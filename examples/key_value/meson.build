if asio_dep.found()
  key_value = executable('key_value', 'key_value.cpp', dependencies: [compiled_dep, asio_dep], override_options: example_options)
  test('example-key_value', find_program('check'), args: key_value, suite: 'examples', timeout: 120)
else
  test('example-key_value', skip, args: 'key_value.cpp needs Boost.Asio', suite: 'examples')
endif
