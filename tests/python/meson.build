if python_dep.found()
  python_tests += [
    'python/test_dlpack.py',
    'python/test_formats.py',
    'python/test_lifetimes.py',
    'python/test_live_sources.py',
    'python/test_models.py',
    'python/test_photo_files.py',
    'python/test_presets.py',
    'python/test_python_manual.py',
    'python/test_reader.py',
    'python/test_transform.py',
  ]
endif
