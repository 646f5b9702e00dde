suites += {'sources': files('allreduce.cpp', 'stack.cpp'), 'deps': [semantic_dep, storm_dep], 'timeout': 300, 'unsanitized': true}
