"""What each model has learned, as plain arrays. Predicting needs none of the fitting libraries."""
