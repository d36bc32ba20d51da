import click


@click.command()
@click.argument("action", type=click.Choice(["list", "clear"]), default="list")
def cache(action: str) -> None:
    """List or clear the cached detections, embeddings and exported networks."""
    from lbt_harness.cli.tables import show_table
    from lbt_harness.files import cache_folder, exports_folder
    from lbt_harness.storage import cache as store

    if action == "clear":
        store.clear()
    rows = [(each.label, each.frames, each.size / 1e6, each.seconds) for each in store.contents()]
    notes = [f"In {cache_folder()}"]
    if exported := sum(path.stat().st_size for path in exports_folder().glob("*.onnx")):
        notes.append(f"Exported networks take another {exported / 1e6:.0f} MB.")
    show_table(("Plugin", "Frames", "MB", "Seconds saved"), rows, notes=notes)
