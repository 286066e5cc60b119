"""The `broadcast` plan: tables as CSR arrays, and passes fused in compiled kernels."""
