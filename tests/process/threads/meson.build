suites += {'sources': files('stacks.cpp', 'contexts.cpp', 'locking.cpp', 'asio.cpp'), 'deps': [asio_dep]}
