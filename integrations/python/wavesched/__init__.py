"""An instruction scheduler for AMD GPU kernels. This package ships the `wavesched` command and a hook for Triton."""

from importlib import metadata
from pathlib import Path

__all__ = ["find_binary"]


def find_binary() -> Path:
    """The `wavesched` command that was installed with this package, whether or not it is on the PATH."""
    for file in metadata.files("wavesched") or []:
        if file.name in ("wavesched", "wavesched.exe"):
            # `pip install --target` moves the command without correcting its record.
            for path in Path(str(file.locate())), Path(__file__).parents[1] / "bin" / file.name:
                if path.is_file():
                    return path.resolve()
    raise FileNotFoundError("the wavesched package was installed without its command")
