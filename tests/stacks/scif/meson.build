suites += {'sources': files('stack.cpp'), 'deps': [semantic_dep, scif_double_dep], 'timeout': 300, 'unsanitized': true}
