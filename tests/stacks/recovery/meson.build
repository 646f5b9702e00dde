suites += {'sources': files('iagree.cpp', 'kills.cpp', 'losses.cpp', 'revocation.cpp', 'spares.cpp'), 'unsanitized': true, 'timeout': 300}
