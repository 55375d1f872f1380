"""The tools of serving.rs, on FastMCP. The picture is the file named by the first argument."""

import io
import sys

from fastmcp import FastMCP
from fastmcp.utilities.types import Image

server = FastMCP("peer")


@server.tool
async def add(a: int, b: int) -> str:
    """Adds two numbers."""
    return str(a + b)


@server.tool
def photograph(n: int) -> Image:
    """Takes a photograph."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    picture = Pillow.open(sys.argv[1])
    picture.thumbnail((2000, 2000), Pillow.Resampling.LANCZOS)
    file = io.BytesIO()
    ImageOps.exif_transpose(picture).save(file, "JPEG", quality=85)
    return Image(data=file.getvalue(), format="jpeg")


server.run(show_banner=False, log_level="ERROR")
