cpu_backend_sources = []
