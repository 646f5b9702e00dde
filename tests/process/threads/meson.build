suites += {'sources': files('stacks.cpp', 'contexts.cpp', 'locking.cpp', 'asio.cpp', 'serving.cpp'), 'deps': [asio_dep]}
