suites += {'sources': files('framing.cpp', 'interfaces.cpp')}
