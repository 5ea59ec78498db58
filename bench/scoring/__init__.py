"""From detections to matches, and from matches to average precision."""
