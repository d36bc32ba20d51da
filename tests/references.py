"""The folder of reference data for the joint methods' networks, which the `references` fixture opens."""

import importlib.util
from functools import cached_property

import numpy as np

FORWARD_TOLERANCE = 5e-3


class References:
    def __init__(self, folder, scratch):
        self.folder = folder
        self.clip = folder / "clip"
        self._scratch = scratch

    @cached_property
    def seed(self):
        """The folder's own module, which makes the weights and the inputs."""
        spec = importlib.util.spec_from_file_location("seed", self.folder / "seed.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def spec(self, name):
        return self.seed.load_spec(name)

    def arrays(self, name):
        with np.load(self.folder / f"{name}.npz") as arrays:
            return dict(arrays)

    def checkpoint(self, name):
        """The seeded weights, in a file like the official ones."""
        path = self._scratch / f"{name}.pth"
        if not path.exists():
            self.seed.save_checkpoint(self.spec(name), path)
        return path

    def forward_inputs(self, name):
        return self.seed.forward_inputs(self.spec(name))

    def assert_forward(self, name, outputs):
        """`outputs` are whole tensors, by the names of the `forward_` arrays."""
        arrays = self.arrays(name)
        steps = self.spec(name)["forward"]["steps"]
        for key, output in outputs.items():
            kept = tuple(slice(None, None, step) for step in steps.get(key, ()))
            expected = arrays[f"forward_{key}"]
            np.testing.assert_allclose(output[kept].numpy(), expected, rtol=0, atol=FORWARD_TOLERANCE, err_msg=key)

    def assert_tracks(self, name, table, tolerance=0.5):
        """`table` has the authors' very ids, and their boxes within `tolerance` pixels."""
        expected = self.arrays(name)["tracks"]
        expected = expected[np.lexsort((expected[:, 1], expected[:, 0]))]
        table = table[np.lexsort((table.ids, table.frames))]
        assert np.column_stack([table.frames + 1, table.ids]).tolist() == expected[:, :2].tolist()
        np.testing.assert_allclose(table.boxes, expected[:, 2:], rtol=0, atol=tolerance)
