"""What the studies find, and the analyses that only they use."""
