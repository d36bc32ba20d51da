// One video's images, which are decoded by seeking in a hidden video element.

const KEPT_PICTURES = 24;

class Clip {
  constructor({ blob, frames, size }) {
    this.frames = frames;
    this.size = size;
    this.video = document.createElement("video");
    this.video.muted = true;
    this.video.preload = "auto";
    this.video.src = URL.createObjectURL(new Blob([blobBytes(blob)], { type: "video/mp4" }));
    this.lastTask = this.next("loadeddata");
    this.pictures = new Map(); // Promises by place in the clip, the most recently used last.
  }

  /** The image of the frame with this number, or null. */
  async picture(frame) {
    const place = search(this.frames, frame);
    if (this.frames[place] !== frame) return null;
    const picture = this.pictures.get(place) ?? this.enqueue(place);
    this.pictures.delete(place);
    this.pictures.set(place, picture);
    if (this.pictures.size > KEPT_PICTURES) {
      const [[oldestPlace, oldest]] = this.pictures;
      this.pictures.delete(oldestPlace);
      oldest.then((bitmap) => bitmap?.close());
    }
    return picture;
  }

  close() {
    this.lastTask.then(() => URL.revokeObjectURL(this.video.src));
  }

  /** The element can seek to one place at a time. */
  enqueue(place) {
    this.lastTask = this.lastTask.then(() => this.decode(place));
    return this.lastTask;
  }

  async decode(place) {
    if (this.video.error) return null;
    this.video.currentTime = (place + 0.5) / CONTENTS.clipRate;
    await this.next("seeked");
    return createImageBitmap(this.video).catch(() => null);
  }

  /** Settles at the video's next event of this type, or when it fails. */
  next(type) {
    return new Promise((resolve) => {
      this.video[`on${type}`] = resolve;
      this.video.onerror = resolve;
    });
  }
}
