"""A file of claims beside a table of policies: joined, netted and sorted by peril."""
