"""From result files to runs.csv and the HTML report. Needs no torch, data or weights."""
