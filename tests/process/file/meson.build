suites += {'sources': files('collective.cpp')}
