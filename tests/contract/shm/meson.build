suites += {'sources': files('contract.cpp')}
