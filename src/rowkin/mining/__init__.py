"""Frequent subgraphs, central nodes, frequent itemsets and covers: exact, or within a bound."""
