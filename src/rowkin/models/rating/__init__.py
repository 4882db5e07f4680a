"""The steps of fitting rating tables, which `fitting` takes in order."""
