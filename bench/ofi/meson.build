# This folder has the stack's name, so it joins that part.
groups += parts['ofi']
groups += {'name': 'ofi-direct', 'sources': files('direct.cpp'), 'deps': [ofi_dep]}
