suites += {'sources': files('stack.cpp'), 'deps': [semantic_dep], 'timeout': 300}
