suites += {'sources': files('kills.cpp'), 'timeout': 300}
