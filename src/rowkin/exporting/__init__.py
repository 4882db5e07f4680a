"""A model in a form that runs without Python. Each target renders the same `Program`."""
