suites += {'sources': files('kills.cpp', 'losses.cpp', 'revocation.cpp', 'spares.cpp'), 'unsanitized': true, 'timeout': 300}
