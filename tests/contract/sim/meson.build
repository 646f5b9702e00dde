suites += {'sources': files('contract.cpp', 'broken.cpp'), 'unsanitized': true}
