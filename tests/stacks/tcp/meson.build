suites += {'sources': files('stack.cpp'), 'deps': [semantic_dep, storm_dep, asio_dep], 'timeout': 300}
