suites += {'sources': files('contract.cpp', 'dormant.cpp')}
