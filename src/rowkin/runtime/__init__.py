"""How work runs: threads or a cluster, memory, progress and random numbers."""
