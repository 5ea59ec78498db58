"""Parameters, operations and latency, always of the paper-size model."""
