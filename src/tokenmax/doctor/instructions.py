"""Copies instruction files and what they import, each with a tag that shows whether it was sent."""

import os
import re
from codecs import BOM_UTF8
from pathlib import Path

from tokenmax.doctor.mirror import Guidance, Instructions, Mirror, parsing
from tokenmax.edits.block import Block, end_offset

TAG = re.compile(r"tokenmax-tag-\d{6}")
IMPORT_DEPTH = 5
LARGEST_FILLER = 256 * 1024
# Any other file could hold a key or a token, so its copy is filler of the same size.
TEXT_SUFFIXES = {".md", ".markdown", ".mdc", ".mdx", ".rst", ".txt"}
_IMPORT = re.compile(rb"(?<!\S)@((?:\\ |[^\s`#])+)")
# A tag goes below these, which only count at the very top.
_PREAMBLE = re.compile(rb"(?s)(?:\xef\xbb\xbf)?(?:---\r?\n.*?\n---\r?\n)?")


def copy_instructions(
    mirror: Mirror, path: Path, scope: str | None = None, *, depth: int = IMPORT_DEPTH
) -> None:
    """`scope` says that a block of ours in this file was written for this agent to load."""
    real = Path(os.path.realpath(path))
    if path.suffix.lower() not in TEXT_SUFFIXES:
        _write_filler(mirror, path)
        return
    if real not in mirror.seen:
        content = mirror.read(path)
        if content is None:
            return
        mirror.seen.add(real)
        _copy_tagged(mirror, path, real, content)
        if depth:
            for folder in dict.fromkeys((path.parent, real.parent)):
                _copy_imports(mirror, folder, content, depth - 1)
    if real != path and mirror.place(real).exists():
        mirror.link(path, mirror.place(real))
    if scope:
        mirror.guidance[:] = [
            block._replace(path=path, scope=scope)
            if block.scope is None and block.path.resolve() == real
            else block
            for block in mirror.guidance
        ]


def _copy_tagged(mirror: Mirror, path: Path, real: Path, content: bytes) -> None:
    block = Block()
    with parsing(path):
        bodies = block.read(content) if b"<!-- tokenmax:" in content else []
    own_text = content
    if bodies:
        own_text = block.remove(content, bodies[0], block.assumed_facts())[0] or b""
        if not mirror.with_ours:
            if not own_text:
                return
            content = own_text
        elif bodies[0].strip():
            # At the end, which is what a size limit cuts off first.
            mirror.guidance.append(Guidance(path, None, _next_tag(mirror)))
            content = _with_line(content, end_offset(content) or 0, mirror.guidance[-1].tag)
    if own_text.removeprefix(BOM_UTF8).strip():
        mirror.instructions.append(Instructions(path, len(own_text), _next_tag(mirror)))
        preamble = _PREAMBLE.match(content)
        content = _with_line(
            content, preamble.end() if preamble else 0, mirror.instructions[-1].tag
        )

    def moved(found: re.Match[bytes]) -> bytes:
        return b"@" + os.fsencode(mirror.translate(os.fsdecode(found[1])))

    mirror.write(real, _IMPORT.sub(moved, content))


def _next_tag(mirror: Mirror) -> str:
    return f"tokenmax-tag-{len(mirror.instructions) + len(mirror.guidance):06}"


def _with_line(content: bytes, position: int, line: str) -> bytes:
    return content[:position] + f"{line}\n".encode() + content[position:]


def _copy_imports(mirror: Mirror, folder: Path, content: bytes, depth: int) -> None:
    for written in dict.fromkeys(_IMPORT.findall(content)):
        name = written.decode(errors="replace").replace("\\ ", " ")
        path = mirror.host.home / name[2:] if name.startswith("~/") else folder / name
        if os.path.isfile(path):
            copy_instructions(mirror, Path(os.path.normpath(path)), depth=depth)


def _write_filler(mirror: Mirror, path: Path) -> None:
    if os.path.isfile(path) and ".git" not in path.parts and not mirror.place(path).exists():
        size, tag = path.stat().st_size, _next_tag(mirror)
        mirror.instructions.append(Instructions(path, size, tag))
        mirror.write(path, f"{tag}\n".encode().ljust(min(size, LARGEST_FILLER), b"."))
