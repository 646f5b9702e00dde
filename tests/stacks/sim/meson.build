suites += {'sources': files('hazards.cpp', 'histories.cpp', 'reference.cpp'), 'timeout': 300}
