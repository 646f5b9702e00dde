suites += {'sources': files('hazards.cpp', 'histories.cpp', 'policies.cpp', 'reference.cpp'), 'timeout': 300}
