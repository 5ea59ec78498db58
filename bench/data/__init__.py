"""From archives to data sets in one form."""
