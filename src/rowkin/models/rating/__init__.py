"""The steps of fitting rating tables: fine bins, smoothing, pairs and merging."""
