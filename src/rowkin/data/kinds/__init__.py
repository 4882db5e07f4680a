"""From a table's cells to typed columns.

The `*_text` modules parse, and decide nothing. `inference` chooses a column's kind, and `numbers`,
`dates` and `levels` each read a `ColumnSource` as one. `rowkin.data.schema` is the way in.
"""
