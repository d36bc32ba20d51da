"""`tune`: chooses a tracker's options on some frames, and reports on others."""
