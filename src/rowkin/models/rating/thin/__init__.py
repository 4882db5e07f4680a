"""Tables of categories with many thin levels: credibility, borrowing and zones."""
