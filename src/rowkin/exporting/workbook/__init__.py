"""A workbook that rates by live formulas."""
