# Debian's libfabric links a library that would turn a crash into a file in the working directory.
suites += {'sources': files('contract.cpp'), 'deps': [strict_efa_dep], 'env': {'IPATH_NO_BACKTRACE': '1'}}
