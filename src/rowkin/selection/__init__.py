"""Compare candidate models on folds, blend them, choose one and refit."""
