"""Results to charts to HTML. Nothing outside this package draws."""
