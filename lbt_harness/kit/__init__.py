"""Public building blocks for any plugin. Import the module that you need: some of them load numba or torch."""
