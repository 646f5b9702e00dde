suites += {'sources': files('network.cpp')}
