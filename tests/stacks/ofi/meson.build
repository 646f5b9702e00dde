# One run for each provider, so that they can share the cores and a failure names its own.
providers = {}
foreach name : ['tcp', 'rxm', 'shm', 'rxd', 'sockets', 'efa', 'efa-direct']
  providers += {name: {'SENNIT_TEST_PROVIDER': name} + (name in ['tcp', 'rxm'] ? provider_leaks : {})}
endforeach

suites += {
  'sources': files('stack.cpp'),
  'deps': [semantic_dep, storm_dep, strict_efa_dep],
  'env': {'IPATH_NO_BACKTRACE': '1'},
  'runs': providers,
  'unsanitized': true,
  'timeout': 300,
}

suites += {
  'name': 'asio',
  'sources': files('loops.cpp', '../../process/threads/asio.cpp'),
  'deps': [asio_dep, strict_efa_dep],
  'env': {'IPATH_NO_BACKTRACE': '1'},
  'runs': {'tcp': {}},
  'unsanitized': true,
}
