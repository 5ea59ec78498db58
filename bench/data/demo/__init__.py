"""The demo scale's data: seeded scenes, written as archives for the real readers."""
