cuda_kernel_sources = []
