suites += {'sources': files('serialized.cpp'), 'deps': [serialize_dep]}
