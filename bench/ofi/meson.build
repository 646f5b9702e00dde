groups += {'name': 'ofi-direct', 'sources': files('direct.cpp'), 'deps': [ofi_dep]}
