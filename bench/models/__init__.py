"""The detectors. Shapes in comments: B images, C channels, H x W cells, L locations."""
