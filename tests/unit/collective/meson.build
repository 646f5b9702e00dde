suites += {'sources': files('results.cpp', 'forms.cpp', 'operators.cpp', 'hosts.cpp', 'mismatch.cpp', 'costs.cpp', 'faults.cpp')}
