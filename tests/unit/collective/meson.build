suites += {'sources': files('results.cpp', 'costs.cpp', 'faults.cpp')}
