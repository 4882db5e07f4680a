"""The tables and curves of a paper on a model of risk, each computed when it is first asked for."""
