"""A copy of a site and of all that it reads, on which changes are tried. The vendor's own files are only read."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from pagedrill.files.documents import Document
from pagedrill.files.text import absolute
from pagedrill.files.yaml_tree import texts_in
from pagedrill.model.config.site import Site
from pagedrill.vendor.folders import every_file_in, files_in
from pagedrill.vendor.rendered import FOLDER, load_rendered, located


class WorkingCopy:
    """Each file lies below `folder` at its own absolute path, so that relative paths lead where they did."""

    def __init__(self, site: Document[Site], files_read: Iterable[Path], folder: Path) -> None:
        self.folder = folder
        self._written: Mapping[Path, str] = {}
        self._site, home = absolute(site.path), absolute(site.path.parent)
        self.site_file = self.of(self._site)
        files = {absolute(path) for path in files_read}
        self._absolute: list[str] = []
        for written in texts_in([site.tree.get(key) for key in ("contract", "monitoring", "exporters", "render")]):
            named = [absolute(path) for path in _named(site, written)]
            self._absolute += [written] if named and written.startswith(("/", "~")) else []
            files |= {file for path in named for file in (files_in(path) if path.is_dir() else [path])}
            for each in filter(Path.is_dir, named):
                self.of(each).mkdir(parents=True, exist_ok=True)
        self._templates = [home / FOLDER] if site.content.render else []
        for entry in load_rendered(site).entries:
            for path in (absolute(located(home, name)) for name in (*entry.inputs, *entry.outputs)):
                files |= set(every_file_in(path, home) if path.is_dir() else filter(Path.is_file, [path]))
            self._templates += [absolute(located(home, name)) for name in entry.replaces]
        for file in files:
            self.of(file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, self.of(file))
        self.show({})

    def of(self, original: Path) -> Path:
        return self.folder / absolute(original).relative_to("/")

    def original(self, copy: Path) -> Path:
        path = absolute(copy)
        return "/" / path.relative_to(self.folder) if path.is_relative_to(self.folder) else path

    def editable(self, path: Path) -> bytes | None:
        """An original's content. What was rendered from a template would be lost at the next rendering."""
        if path.is_dir() or any(path.is_relative_to(each) for each in self._templates):
            return None
        return path.read_bytes() if path.exists() else b""

    def show(self, contents: Mapping[Path, str]) -> None:
        """Give the copies of these originals this content, and all others their own."""
        for path in self._written.keys() - contents.keys():
            shutil.copyfile(path, self.of(path)) if path.exists() else self.of(path).unlink()
        for path, content in contents.items():
            self.of(path).parent.mkdir(parents=True, exist_ok=True)
            self.of(path).write_bytes(content.encode())
        self._written = contents
        data = contents[self._site].encode() if self._site in contents else self._site.read_bytes()
        longest_first = sorted((re.escape(each.encode()) for each in self._absolute), key=len, reverse=True)
        self.site_file.write_bytes(re.sub(b"|".join(longest_first) or b"(?!)", self._moved, data))

    def _moved(self, written: re.Match[bytes]) -> bytes:
        return os.fsencode(self.of(Path(os.fsdecode(written[0])).expanduser()))


def _named(site: Document[Site], written: str) -> list[Path]:
    """The files and folders that a value of the site stands for, if it is a path at all."""
    if site.is_a_glob(written):
        return list(site.path.parent.glob(written)) if not written.startswith("/") else site.files(written)
    path = site.path.parent / Path(written).expanduser()
    return [path] if written and os.path.exists(path) else []  # noqa: PTH110 (the text may be too long for a name)
