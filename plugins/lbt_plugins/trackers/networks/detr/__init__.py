"""TransTrack's network, a Deformable DETR over two frames. Modules are named as in its authors' checkpoints."""
