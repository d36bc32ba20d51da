"""The built-in trackers, detectors, localizers and embedders. The core finds them by entry point."""
