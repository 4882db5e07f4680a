"""Link prediction: similarity measures, and a model that learns to combine them."""
