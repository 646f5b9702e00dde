if asio_dep.found()
  kv_cache = executable('kv_cache', 'kv_cache.cpp', dependencies: [compiled_dep, asio_dep], override_options: example_options)
  foreach transport : ['shm', 'tcp']
    test('example-kv_cache-' + transport, kv_cache, args: transport, suite: 'examples', timeout: 120)
  endforeach
else
  test('example-kv_cache', skip, args: 'kv_cache.cpp needs Boost.Asio', suite: 'examples')
endif
