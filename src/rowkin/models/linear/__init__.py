"""The steps of fitting a generalised linear model, and of inferring its effects."""
