suites += {'name': 'sim', 'sources': files('simulated.cpp')}
suites += {'name': 'processes', 'sources': files('processes.cpp'), 'deps': [asio_dep], 'unsanitized': true}
