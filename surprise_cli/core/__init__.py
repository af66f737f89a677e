"""What every layer needs: errors, components, threads, kernels, seeds and the cache's interface."""
