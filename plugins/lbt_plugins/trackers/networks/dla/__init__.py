"""CenterTrack, TraDeS, FairMOT and GSDT: four methods on one DLA-34. Layers are named as the checkpoints name them."""
