"""Usage: same_picture.py ORIGINAL SENT ...

Fails unless each SENT shows what Pillow reads from its ORIGINAL: upright, on some plain background.
An ORIGINAL of several frames must be sent as a sheet, which has room for more than one.
"""

import sys

import pillow_heif
from PIL import Image, ImageChops, ImageOps, ImageStat

TOLERANCE = 6

pillow_heif.register_heif_opener()


def upright(path: str) -> Image.Image:
    image = ImageOps.exif_transpose(Image.open(path))
    if image.mode != "I;16":
        return image.convert("RGBA")
    # Pillow clips 16-bit grey instead of scaling it.
    values = memoryview(image.tobytes()).cast("H")
    pixels = bytes(
        c for v in values for c in (v >> 8, v >> 8, v >> 8, 0 if v == image.info.get("transparency") else 255)
    )
    return Image.frombytes("RGBA", image.size, pixels)


def distance(original: Image.Image, sent: Image.Image, background: str) -> float:
    flat = Image.alpha_composite(Image.new("RGBA", original.size, background), original).convert("RGB")
    difference = ImageChops.difference(flat.resize(sent.size, Image.Resampling.LANCZOS), sent)
    return max(ImageStat.Stat(difference).mean)


def main(paths: list[str]) -> int:
    wrong = 0
    for original_path, sent_path in zip(paths[::2], paths[1::2], strict=True):
        original, sent = upright(original_path), Image.open(sent_path).convert("RGB")
        if getattr(Image.open(original_path), "n_frames", 1) > 1 and sent.size != original.size:
            print(f"{original_path}: {original.size} became a sheet of {sent.size}")
            wrong += sent.width <= original.width and sent.height <= original.height
            continue
        least = min(distance(original, sent, background) for background in ("white", "black", "gray"))
        if least > TOLERANCE or abs(original.width / original.height - sent.width / sent.height) > 0.01:
            print(f"{original_path}: {original.size} became {sent.size}, off by {least:.1f}")
            wrong += 1
    return 1 if wrong or not paths else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
