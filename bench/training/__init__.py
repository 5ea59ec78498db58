"""From a data set to weights, and from weights to detections."""
