"""The steps of fitting a generalised linear model: logarithms, penalty, solvers and effects."""
