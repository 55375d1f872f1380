"""Save a small copy of a photograph as HEIC in each way that libheif offers.

Usage: resave_heic.py FILE FOLDER
"""

import sys
from itertools import product
from pathlib import Path

import pillow_heif

if __name__ == "__main__":
    file, folder = map(Path, sys.argv[1:])
    photograph = pillow_heif.open_heif(file).to_pillow().resize((300, 200))
    for chroma, quality in product([420, 422, 444], [30, 90, 100]):
        pillow_heif.from_pillow(photograph).save(
            folder / f"chroma{chroma}-quality{quality}.heic", chroma=chroma, quality=quality
        )
