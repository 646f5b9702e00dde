libraries += {'name': 'ime_double', 'sources': files('ime_double.cpp'), 'include': include_directories('.')}
