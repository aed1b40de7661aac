"""Datasets: a folder with `manifest.json` and HDF5 shards."""

from vtsim.data.reader import Dataset, Episode, open_dataset

__all__ = ["Dataset", "Episode", "open_dataset"]
