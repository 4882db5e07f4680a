"""Growing trees with LightGBM, and reading them back as flat arrays."""
