"""What Python imports at its start under `debugcaps run`, which puts this folder on PYTHONPATH.

It waits for the program to import PyTorch or Triton, and only then loads the rest. It runs in every
Python 3 process of the run, so it uses nothing that the interpreter has not loaded.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

FOLDER = os.path.dirname(os.path.abspath(__file__))
AWAITED = ("torch", "torch._dynamo", "triton")


class Finder:
    """Leaves the finding to the other finders, and has their loader tell us when it is done."""

    def __init__(self) -> None:
        self.searching = set()  # type: set[str]

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in AWAITED or name in self.searching:
            return None
        # Another finder may ask all the others too.
        self.searching.add(name)
        try:
            for finder in sys.meta_path:
                spec = (
                    finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                )
                if spec is not None:
                    if hasattr(spec.loader, "exec_module"):
                        spec.loader = Loader(spec)  # type: ignore[assignment]
                    return spec
            return None
        finally:
            self.searching.discard(name)


class Loader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: "ModuleSpec") -> None:
        self.spec = spec
        self.loader = spec.loader  # type: Any

    def __getattr__(self, name: str) -> "Any":
        return getattr(object.__getattribute__(self, "loader"), name)

    def exec_module(self, module: "ModuleType") -> None:
        module.__loader__ = self.spec.loader = self.loader
        self.loader.exec_module(module)
        try:
            own_package().imported(self.spec.name)
        except Exception as error:
            sys.stderr.write(f"debugcaps: cannot watch {self.spec.name}: {error!r}\n")


def own_package() -> "Any":
    sys.path.insert(0, FOLDER)
    try:
        return __import__("_debugcaps")
    finally:
        sys.path.remove(FOLDER)


def run_the_hidden_sitecustomize() -> None:
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


sys.path[:] = [entry for entry in sys.path if entry != FOLDER]
sys.meta_path.insert(0, Finder())
run_the_hidden_sitecustomize()
