"""From a file or a frame to parts of a table: one module for each family of formats."""
