"""Users' own footage: a video file, a folder of them, or a folder of images."""

from lbt_datasets.video.dataset import VIDEO_SUFFIXES, Video, VideoFile, videos_in

__all__ = ["VIDEO_SUFFIXES", "Video", "VideoFile", "videos_in"]
