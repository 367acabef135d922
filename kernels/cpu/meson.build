cpu_kernels = []
