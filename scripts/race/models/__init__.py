"""The workloads' models, as each peer states them."""
