"""The options that Python and the command line share."""
