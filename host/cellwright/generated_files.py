"""Folders of generated files, in which a ledger tells our files from those that the user made or edited."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from pydantic import TypeAdapter

from cellwright.output_files import Outputs
from cellwright_models.errors import InputError, check_format

LEDGER = ".cellwright.json"
"""Its `format`, and for each job that wrote in the folder, its files and their SHA-256. See docs/formats.md."""
FORMAT = 1


def write_generated(
    outputs: Outputs, folder: Path, job: str, files: Mapping[str, str | bytes], force: bool = False
) -> list[Path]:
    """Replace what `job` wrote there before. A file that someone else made or edited needs `force`."""
    contents = {name: text.encode() if isinstance(text, str) else text for name, text in files.items()}
    ledger = _read_ledger(folder / LEDGER)
    ours = {(name, digest) for listed in ledger.values() for name, digest in listed.items()}
    present = {
        name: _digest((folder / name).read_bytes())
        for name in {*contents, *ledger.get(job, {})}
        if (folder / name).is_file()
    }
    digests = {name: _digest(content) for name, content in contents.items()}
    changed = [name for name in contents if present.get(name) != digests[name]]
    for name in changed:
        if name in present and (name, present[name]) not in ours and not force:
            outputs.check_not_an_input(folder / name)
            raise InputError(f"{folder / name}: it has changes that would be lost. Move it away, or pass --force.")

    shared = {name for other, listed in ledger.items() if other != job for name in listed}
    for name in present.keys() - contents.keys() - shared:
        if outputs.is_input(folder / name):
            # It stays, and is still ours, as when the .tflite file of an earlier `compile` is compiled again.
            digests[name] = ledger[job][name]
        elif (name, present[name]) in ours and (folder / name).resolve().is_relative_to(folder.resolve()):
            outputs.remove(folder / name)

    contents[LEDGER] = (json.dumps(ledger | {"format": FORMAT, job: digests}, indent=2, sort_keys=True) + "\n").encode()
    for name in (*changed, LEDGER):
        outputs.claim_file(folder / name).write(contents[name])
    return [folder / name for name in files]


def _read_ledger(path: Path) -> dict[str, dict[str, str]]:
    if not path.is_file():
        return {}
    try:
        stored = TypeAdapter(dict[str, object]).validate_json(path.read_bytes())
        check_format(stored, FORMAT, "ledger", path)
        stored.pop("format", None)
        return TypeAdapter(dict[str, dict[str, str]]).validate_python(stored)
    except ValueError:
        raise InputError(f"{path}: the list of generated files is damaged. Delete it.") from None


def _digest(content: bytes) -> str:
    """Blind to line ends, which version control may have changed."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()
