"""Choosing a recipe on held-out training images, so that no scored image has a say in it."""
