"""Live tracking: sources that keep their own pace, and the loop that answers the newest frame."""
