"""One offline page that predicts from a form."""
