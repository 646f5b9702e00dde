suites += {'sources': files('contract.cpp'), 'deps': [asio_dep]}
