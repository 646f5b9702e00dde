suites += {'sources': files('stack.cpp'), 'deps': [semantic_dep, storm_dep], 'timeout': 300}
