"""File formats. Their conventions, frames from 1 and left, top, width, height, stop here."""
