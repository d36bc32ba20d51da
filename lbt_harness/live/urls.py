"""Opening a URL with FFmpeg, what kind of stream it gives, and why it fails."""

import errno
import ssl
import warnings

import av
from av.container import InputContainer
from av.format import Flags

from lbt_harness.live.connection import Lost

TIMEOUT = 5.0
"""Seconds. A server that is silent for so long, or is so far behind its own timestamps, counts as lost."""

_OPTIONS = {
    "protocol_whitelist": "http,https,httpproxy,tcp,tls,rtp,udp,crypto",  # No playlist can name a local file.
    "rtsp_flags": "prefer_tcp",
    "allowed_media_types": "video",
    "analyzeduration": "200000",  # Microseconds. What the first packets do not tell, the decoder finds out.
    "tls_verify": "1",
}


def opened(url: str) -> InputContainer:
    """FFmpeg's log and PyAV's errors quote the URL. So the log is off, and `Lost` is not chained to the error."""
    av.logging.set_level(None)
    warnings.filterwarnings("ignore", category=av.UnusedOptionWarning, module=__name__)
    options = dict(_OPTIONS)
    if authorities := ssl.get_default_verify_paths().cafile:  # PyAV's own builds look only where Red Hat keeps them.
        options["ca_file"] = authorities
    if_vague = "the host is unknown, has hung up, or sends no video"
    if url.startswith(("https", "rtsps")):
        if_vague += "; or its certificate is not among those that $SSL_CERT_FILE or the system trusts"
    try:
        return av.open(url, container_options=options, timeout=TIMEOUT)
    except av.FFmpegError as error:
        cause = cause_of(error, if_vague)
    raise Lost(cause)


def has_timestamps(container: InputContainer) -> bool:
    """For bare images one after another, FFmpeg makes them up."""
    is_bare = container.format.name.endswith("_pipe")
    return not is_bare and Flags.no_timestamps not in Flags(container.format.flags)


def is_recording(container: InputContainer) -> bool:
    """Some MJPEG cameras state a size, and that of HLS is the playlist's."""
    if container.format.name == "mpjpeg":
        return False
    if container.format.name == "hls":
        return bool(container.duration)
    return bool(container.size or container.duration)


def cause_of(error: av.FFmpegError, if_vague: str) -> str:
    if isinstance(error, av.error.ExitError):
        return f"it has sent nothing for {TIMEOUT:g} s"
    if isinstance(error, av.error.HTTPUnauthorizedError):
        return "the server refuses the user name or the password (401)"
    if isinstance(error, av.error.InvalidDataError):
        return "what it sends is no video"
    if error.errno == errno.EIO or isinstance(error, av.error.EOFError):
        return if_vague
    return str(error.strerror)
