cuda_backend_sources = []
