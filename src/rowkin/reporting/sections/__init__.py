"""The parts of pages: each turns one side of a result into sentences, tables and charts."""
