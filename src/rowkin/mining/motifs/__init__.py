"""The connected shapes of three and four nodes, counted and set against rewirings."""
