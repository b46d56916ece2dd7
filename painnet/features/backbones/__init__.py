"""Clips as sequences of pictures, seen through a pretrained timm backbone."""
