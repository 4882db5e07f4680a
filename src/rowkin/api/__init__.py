"""One verb a file, with its result: fit, predict, explain, evaluate and the rest."""
