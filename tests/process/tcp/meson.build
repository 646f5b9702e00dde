suites += {
  'sources': files('connecting.cpp', 'delivery.cpp', 'lifeline.cpp', 'networks.cpp', 'strangers.cpp'),
  'deps': [asio_dep],
}
suites += {'name': 'communicator', 'sources': files('communicator.cpp'), 'deps': [asio_dep]}
