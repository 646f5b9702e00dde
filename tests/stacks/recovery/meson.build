suites += {'sources': files('kills.cpp', 'losses.cpp', 'revocation.cpp', 'spares.cpp'), 'timeout': 300}
