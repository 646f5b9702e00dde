test('count-results', python, args: files('count_results.py'), env: script_env, depends: no_target, suite: 'unit')
