suites += {'sources': files('collective.cpp'), 'unsanitized': true}
