"""Cameras on 127.0.0.1, which serve a generated scene as MJPEG over HTTP and as H.264 over RTSP."""

import base64
import socketserver
import struct
import threading
import time
from collections import deque
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from urllib.parse import unquote

import av
import cv2
import numpy as np

FPS = 25
SIZE = (320, 240)
BOXES = np.array([[40, 60, 90, 160], [200, 80, 260, 180]], float)


def picture(size=SIZE):
    """Two bright objects that stand still."""
    image = np.full((SIZE[1], SIZE[0], 3), 40, np.uint8)
    for left, top, right, bottom in BOXES.astype(int):
        image[top:bottom, left:right] = 230
    return cv2.resize(image, size)


def bright(image):
    """A detector for them."""
    outlines, _ = cv2.findContours((image[..., 1] > 135).astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted([x, y, x + w, y + h, 0.9] for x, y, w, h in map(cv2.boundingRect, outlines))


@dataclass
class Session:
    """One connection. A test ends it with `Camera.drop`, or leaves it open and silent with `Camera.fall_silent`."""

    size: tuple[int, int]
    state: str = "sending"


class Camera(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, scheme, login=None, sizes=(SIZE,)):
        """Connections take the `sizes` in turn, and keep the last."""
        super().__init__(("127.0.0.1", 0), {"http": _Mjpeg, "rtsp": _Rtsp}[scheme])
        self.scheme = scheme
        self.login = login
        self.sizes = deque(sizes)
        self.sessions = []
        self.refusals = 0
        """So many next connections are closed at once."""
        self.is_closed = False
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, login=None, rest="/video"):
        login = login or self.login
        return f"{self.scheme}://{f'{login}@' if login else ''}127.0.0.1:{self.server_address[1]}{rest}"

    def drop(self):
        self.sessions[-1].state = "dropped"

    def fall_silent(self):
        self.sessions[-1].state = "silent"

    def __exit__(self, *_):
        self.is_closed = True
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.refusals -= 1
        return self.refusals < 0

    def admits(self, headers):
        if not self.login:
            return True
        return headers.get("authorization") == f"Basic {base64.b64encode(unquote(self.login).encode()).decode()}"

    def pictures(self):
        """At their pace, for one connection."""
        session = Session(self.sizes.popleft() if len(self.sizes) > 1 else self.sizes[0])
        self.sessions.append(session)
        image = picture(session.size)
        start = time.monotonic()
        for number in count():
            time.sleep(max(0, start + number / FPS - time.monotonic()))
            if self.is_closed or session.state == "dropped":
                return
            if session.state == "sending":
                yield number, image


class _Handler(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        try:
            self.serve()
        except OSError:  # The client has gone.
            return

    def request_and_headers(self):
        first, *lines = [line.decode().strip() for line in iter(self._line, b"")] or [""]
        pairs = (line.split(": ", 1) for line in lines)
        return first.split(), {name.lower(): value for name, value in pairs}

    def reply(self, status, headers, body=""):
        lines = [status, *(f"{name}: {value}" for name, value in headers.items()), "", body]
        self.wfile.write("\r\n".join(lines).encode())

    def _line(self):
        return self.rfile.readline().strip()


CHALLENGE = {"WWW-Authenticate": 'Basic realm="camera"', "Content-Length": 0}


class _Mjpeg(_Handler):
    def serve(self):
        words, headers = self.request_and_headers()
        if not self.server.admits(headers):
            return self.reply("HTTP/1.0 401 Unauthorized", CHALLENGE)
        if words[1].startswith("/page"):
            return self.reply("HTTP/1.0 200 OK", {"Content-Type": "text/html"}, "<html>Please log in</html>")
        if not words[1].startswith("/video"):
            return self.reply("HTTP/1.0 404 Not Found", {"Content-Length": 0})
        self.reply("HTTP/1.0 200 OK", {"Content-Type": "multipart/x-mixed-replace; boundary=frame"})
        for _, image in self.server.pictures():
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            self.wfile.write(
                b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg)
            )


class _Rtsp(_Handler):
    """RTP is interleaved with the requests (RFC 2326), and has one NAL unit in each packet (RFC 6184)."""

    DESCRIPTION = "v=0\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"

    def serve(self):
        while True:
            words, headers = self.request_and_headers()
            if not words:
                return None
            answer = {"CSeq": headers["cseq"]}
            if not self.server.admits(headers):
                self.reply("RTSP/1.0 401 Unauthorized", answer | CHALLENGE)
            elif words[0] == "DESCRIBE":
                answer |= {"Content-Type": "application/sdp", "Content-Length": len(self.DESCRIPTION)}
                self.reply("RTSP/1.0 200 OK", answer, self.DESCRIPTION)
            else:
                answer |= {"Session": 1, "Transport": "RTP/AVP/TCP;unicast;interleaved=0-1"}
                self.reply("RTSP/1.0 200 OK", answer)
                if words[0] == "PLAY":
                    return self.play()

    def play(self):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
        encoder.thread_count = 1
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = Fraction(1, FPS)
        encoder.framerate = FPS
        serials = count()
        for number, image in self.server.pictures():
            if number == 0:
                encoder.height, encoder.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(image, "bgr24")
            frame.pts = number
            (packet,) = encoder.encode(frame)
            units = [unit.rstrip(b"\0") for unit in bytes(packet).split(b"\0\0\1")[1:]]
            for place, unit in enumerate(units, 1):
                marker = 0x80 if place == len(units) else 0
                header = struct.pack(">BBHII", 0x80, marker | 96, next(serials) % 65536, number * 90_000 // FPS, 1)
                self.wfile.write(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)


def wait_until(condition):
    """The limit is only there so that a fault does not hang the tests."""
    end = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


def wait_for_rows(path, rows, running):
    wait_until(lambda: running.poll() is not None or (path.exists() and path.read_text().count("\n") > rows))
    assert running.poll() is None
