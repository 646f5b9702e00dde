suites += {'sources': files('contract.cpp', 'strictness.cpp'), 'deps': [scif_double_dep]}
