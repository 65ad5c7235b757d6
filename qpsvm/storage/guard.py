"""The rule for every output: qpsvm replaces only what it wrote and nobody has edited since.

A single file shows this by its seal (see `seals`). A *bare* file, such as a list of predictions,
has no room for one, so its checksum lies in a hidden file beside it. A folder has one hidden
ledger, which says what the folder is for and lists the checksum of each file that qpsvm wrote.

Version 0.2 left neither, so nothing shows whether its files were edited. Before one of those is
replaced, a copy is kept.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from qpsvm.errors import InputError
from qpsvm.rendering.records import to_json
from qpsvm.rendering.text import label
from qpsvm.storage.atomic import as_bytes, make_folder, write_atomically
from qpsvm.storage.seals import has_seal, is_intact

LEDGER = ".qpsvm"
"""A folder's ledger. Each line is a JSON object, and lines are only ever added."""
COPIES = "before-upgrade"
"""The subfolder, or a single file's suffix, for the copies of what version 0.2 wrote."""

_EDITED = "has been edited since qpsvm wrote it"
_FOREIGN = "is already there, and nothing shows that qpsvm wrote it"
_MAX_FILES_NAMED = 10
"""A refusal names at most this many files, so that it fits on a screen."""

_log = logging.getLogger("qpsvm")


def check_file(path: str | os.PathLike[str]) -> None:
    """Refuse, before any long work, a single file that `write_file` would refuse."""
    file = Path(path)
    if not os.path.isdir(file.parent):
        raise InputError(f"Cannot write {file}: there is no folder {file.parent}.")
    present = _content_of(file)
    if present and not is_intact(present) and not _is_unsealed_key(present):
        reason = _EDITED if has_seal(present) else _FOREIGN
        raise InputError(f"{file} {reason}. Move or delete it, or choose another name.")


def check_folder(folder: Path) -> None:
    """Refuse a path that cannot be an output folder, as when a file has that name."""
    _content_of(folder / LEDGER)  # which raises the error, if there is one


def write_file(path: str | os.PathLike[str], sealed: bytes) -> None:
    """Write a single file, whose content comes from one of the functions of `seals`."""
    file = Path(path)
    check_file(file)
    present = _content_of(file)
    # Content that passed the check without a seal is an answer key of version 0.2. It needs no
    # copy if the new content only adds to it, as when the same key gets its seal.
    if not is_intact(present) and not sealed.startswith(present):
        copy = _keep_copy(present, file.with_name(f"{file.name}.{COPIES}"))
        _log.warning("%s was written by an earlier qpsvm. A copy is kept as %s.", file, copy)
    write_atomically(file, sealed)


def check_bare_file(file: Path) -> None:
    """Refuse, before any long work, a file that `write_bare_file` would refuse."""
    present = _content_of(file)
    if not present:
        check_file(file)  # which refuses a missing folder
        return
    checksums = _content_of(_checksum_file(file)).split()
    if _checksum(present).encode() not in checksums:
        reason = _EDITED if checksums else "is already there, and is no such output of qpsvm"
        raise InputError(f"{file} {reason}. Move or delete it, or choose another name.")


def write_bare_file(file: Path, text: str) -> None:
    """Write a single file that holds nothing but `text`."""
    check_bare_file(file)
    content = as_bytes(text)
    # The old checksum stays, so that an interrupt between the two writes leaves a known file.
    checksums = f"{_checksum(_content_of(file))}\n{_checksum(content)}\n"
    write_atomically(_checksum_file(file), checksums)
    write_atomically(file, content)


def _checksum_file(file: Path) -> Path:
    return file.with_name(f".{file.name}{LEDGER}")


def owner_of(folder: Path) -> str | None:
    """Return what a folder's ledger says that it is for, or None if it has no ledger."""
    for entry in _ledger_entries(folder):
        if "owner" in entry:
            return str(entry["owner"])
    return None


class OutputFolder:
    """A folder that a command writes into. Nothing is made until the first `write`.

    A command that adds to what the folder holds opens it within `locks.locked_folder`.

    Parameters
    ----------
    path
        The folder, which need not exist.
    owner
        What the folder is for, in words that follow "belongs to", such as "the exam 'Midterm'
        (3fa9c1d2)". A folder with another owner is refused. It must hold no secret.
    inherited
        Glob patterns for the files that version 0.2 wrote. Give them only after making sure that
        it wrote this folder for this owner. They are ignored once the folder has a ledger.
    """

    def __init__(self, path: Path, owner: str, inherited: Iterable[str] = ()) -> None:
        self.path = path
        self._unsaved_entries: list[dict[str, Any]] = []
        self._has_told_of_copies = False

        present_owner = owner_of(path)
        if present_owner is None:
            self._unsaved_entries = [{"owner": owner}, *self._inherited_entries(inherited)]
        elif present_owner != owner:
            raise InputError(
                f"{path} belongs to {label(present_owner)}, and this is {label(owner)}. "
                "Choose another --out."
            )

        # For each file's name, the checksums of all the contents that qpsvm has given it.
        self._written: dict[str, set[str]] = {}
        # For each file of version 0.2, its checksum when the ledger was begun.
        self._inherited: dict[str, str] = {}
        for entry in [*_ledger_entries(path), *self._unsaved_entries]:
            if "written" in entry:
                self._written.setdefault(entry["written"], set()).add(entry["sha256"])
            elif "inherited" in entry:
                self._inherited[entry["inherited"]] = entry["sha256"]

    def may_replace(self, name: str) -> bool:
        """Say whether a file is absent, empty, or as qpsvm left it."""
        present = _content_of(self.path / name)
        known = {*self._written.get(name, ()), self._inherited.get(name)}
        return not present or _checksum(present) in known

    def check(self, names: Iterable[str]) -> None:
        """Refuse unless every file may be replaced. Names are relative, with forward slashes."""
        reasons = []
        for name in names:
            if not self.may_replace(name):
                is_known = name in self._written or name in self._inherited
                reasons.append(f"{self.path / name} {_EDITED if is_known else _FOREIGN}.")
        if not reasons:
            return
        them = "it" if len(reasons) == 1 else "them"
        if len(reasons) > _MAX_FILES_NAMED:
            unnamed = len(reasons) - _MAX_FILES_NAMED
            reasons = [*reasons[:_MAX_FILES_NAMED], f"{unnamed:,} more files are in the way."]
        raise InputError("\n".join(reasons), f"Move or delete {them}, or choose another --out.")

    def write(self, files: Mapping[str, str | bytes], *, sync: bool = True) -> None:
        """Check all the files, and then write each of them whole, in the order given.

        Without `sync` it does not wait for the disk, which suits thousands of files that the same
        command would make again.
        """
        contents = {name: as_bytes(content) for name, content in files.items()}
        changed = [name for name in contents if not self._holds(name, contents[name])]
        self.check(changed)
        for name in changed:
            self._keep_if_inherited(name)

        # The ledger goes first, so that after an interrupt it knows the old and the new content.
        for name, content in contents.items():
            checksum = _checksum(content)
            if checksum not in self._written.setdefault(name, set()):
                self._written[name].add(checksum)
                self._unsaved_entries.append({"written": name, "sha256": checksum})
        self._save_ledger(sync=sync)

        for name in changed:
            make_folder((self.path / name).parent)
            write_atomically(self.path / name, contents[name], sync=sync)

    def remove(self, name: str) -> None:
        """Delete a file that is out of date, under the same rule as replacing it."""
        self.check([name])
        self._keep_if_inherited(name)
        try:
            (self.path / name).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot delete {self.path / name}: {error.strerror}.") from None

    def _holds(self, name: str, content: bytes) -> bool:
        """Say whether the file exists and has this content already."""
        file = self.path / name
        return _content_of(file) == content and file.exists()

    def _inherited_entries(self, patterns: Iterable[str]) -> list[dict[str, str]]:
        """Return a line of the ledger for each file that matches one of the glob patterns."""
        files = {file for pattern in patterns for file in self.path.glob(pattern)}
        return [
            {
                "inherited": file.relative_to(self.path).as_posix(),
                "sha256": _checksum(_content_of(file)),
            }
            for file in sorted(files)
            if file.is_file()
        ]

    def _keep_if_inherited(self, name: str) -> None:
        """Keep a copy of a file that is still as it was under version 0.2."""
        present = _content_of(self.path / name)
        if not present or _checksum(present) != self._inherited.get(name):
            return
        _keep_copy(present, self.path / COPIES / name)
        if not self._has_told_of_copies:
            self._has_told_of_copies = True
            _log.warning(
                "%s was written by an earlier qpsvm. Copies of the files that change are in %s.",
                self.path,
                self.path / COPIES,
            )

    def _save_ledger(self, *, sync: bool) -> None:
        if not self._unsaved_entries:
            return
        make_folder(self.path)
        # Each line starts with its line break, so a line that was cut short spoils no later one.
        lines = "".join("\n" + json.dumps(entry) for entry in self._unsaved_entries)
        try:
            with (self.path / LEDGER).open("ab") as ledger:
                ledger.write(lines.encode())
                if sync:
                    ledger.flush()
                    os.fsync(ledger.fileno())
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}.") from None
        self._unsaved_entries = []


def _ledger_entries(folder: Path) -> list[dict[str, Any]]:
    """Return the lines of a folder's ledger, without any that an interrupt cut short."""
    entries = []
    for line in _content_of(folder / LEDGER).splitlines():
        with contextlib.suppress(ValueError):
            entries.append(json.loads(line))
    return [entry for entry in entries if isinstance(entry, dict)]


def _content_of(file: Path) -> bytes:
    """Return what writing a file would replace, which is nothing if the file is absent."""
    try:
        if file.exists() and not file.is_file():
            raise InputError(f"Cannot write {file}: it is not a plain file. Give a file's name.")
        return file.read_bytes()
    except FileNotFoundError:
        return b""
    except UnicodeEncodeError:
        raise InputError(
            f"Cannot write {file}: this system's encoding lacks a letter of that name.",
            "Set the environment variable PYTHONUTF8=1.",
        ) from None
    except NotADirectoryError:
        obstacle = next(parent for parent in file.parents if parent.exists())
        raise InputError(f"Cannot make the folder {obstacle}: a file has that name.") from None
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _is_unsealed_key(content: bytes) -> bool:
    """Say whether this is an answer key with no seal, laid out exactly as qpsvm lays one out."""
    try:
        record = json.loads(content)
        return record["format"] == "qpsvm-key" and as_bytes(to_json(record) + "\n") == content
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _keep_copy(content: bytes, wanted: Path) -> Path:
    """Write `content` as `wanted`, with a number added if another file has that name."""
    numbered = (wanted.with_name(f"{wanted.name}.{number}") for number in itertools.count(2))
    candidates = itertools.chain([wanted], numbered)
    copy = next(file for file in candidates if _content_of(file) in (b"", content))
    make_folder(copy.parent)
    write_atomically(copy, content)
    return copy
