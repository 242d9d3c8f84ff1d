"""Asks the Linux kernel to contain this process, and all that it starts.

As a script, it does so and then becomes the command: `enclosure.py PLAN PROGRAM ARGUMENT...`. A fork of a
warm interpreter calls `enter_again`. The plan comes from workspace/overlays.py or workspace/refusals.py.
"""

from __future__ import annotations

import ctypes
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

FAILURE = "mlrepromutate could not contain the run"
# A warm interpreter has these two. The second names its plan, and the namespace with the real files.
_SERVE_VARIABLE, _WAY_BACK_VARIABLE = "MLREPROMUTATE_SERVE", "MLREPROMUTATE_WAY_BACK"

_CLONE_FS, _CLONE_NEWNS, _CLONE_NEWUSER = 0x200, 0x20000, 0x10000000
_MS_BIND, _MS_REC, _MS_UNBINDABLE, _MS_PRIVATE = 0x1000, 0x4000, 0x20000, 0x40000
_MNT_DETACH, _MOUNT_ATTR_RDONLY, _AT_FDCWD, _AT_RECURSIVE = 2, 1, -100, 0x8000
_PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE = 38, 47, 2
_CAPABILITY_VERSION = 0x20080522
# System calls that have the same number on all processors, and no function in older C libraries.
_MOUNT_SETATTR, _LANDLOCK_CREATE_RULESET, _LANDLOCK_ADD_RULE, _LANDLOCK_RESTRICT_SELF = 442, 444, 445, 446
# Landlock's rights: to write to a file, to make and remove entries, to move them, and to truncate.
_WRITE_FILE, _CHANGE_ENTRIES, _REFER, _TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000

_libc = ctypes.CDLL(None, use_errno=True)


def main(plan_file: str, *command: str) -> NoReturn:
    import _signal  # type: ignore[import-not-found]

    try:
        plan = _read(plan_file)
        if "mounts" in plan:
            _leave_the_shared_namespace()
            if _SERVE_VARIABLE in os.environ:
                _keep_the_way_back(plan_file)
            _enter_overlays(plan, os.getcwd())
        else:
            _refuse_writes(plan["writable"])
        # Python ignores these, and the command would inherit that.
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        os.execv(command[0], command)
    except OSError as error:
        _give_up(error)


def enter_again(folder: str, other_sandbox: tuple[str, list[tuple[str, str]]] | None) -> None:
    """Gives a fork its own overlays, in place of those of the warm interpreter.

    `other_sandbox` is an OtherSandbox of execution/forks.py. Without it, the interpreter's plan is used.
    """
    descriptor, _, plan_file = os.environ.pop(_WAY_BACK_VARIABLE).partition(":")
    plan_file, replaced_folders = other_sandbox or (plan_file, [])
    try:
        _call("unshare", _CLONE_FS)
        _call("setns", int(descriptor), _CLONE_NEWNS)
        os.close(int(descriptor))
        _call("unshare", _CLONE_NEWNS)
        _enter_overlays(_read(plan_file), folder)
        for own, remembered in replaced_folders:
            _mount(own, remembered, None, _MS_BIND)
        if os.getuid() != 0:
            _call("capset", _capability_header(), (ctypes.c_uint32 * 6)())
    except OSError as error:
        _give_up(error)


def _leave_the_shared_namespace() -> None:
    """Enters a new mount namespace, and a new user namespace only if the process may not mount.

    Without a user namespace, the process keeps its rights to other users' files.
    """
    user, group = os.geteuid(), os.getegid()
    if _libc.unshare(_CLONE_NEWNS) != 0:
        _call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)
    # From here on, no mount reaches another namespace.
    _mount(None, "/", None, _MS_REC | _MS_PRIVATE)


def _keep_the_way_back(plan_file: str) -> None:
    """Forks need the real files, and the right to mount, which an ordinary user loses with `exec`."""
    descriptor = os.open("/proc/self/ns/mnt", os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    os.environ[_WAY_BACK_VARIABLE] = f"{descriptor}:{plan_file}"
    _call("unshare", _CLONE_NEWNS)
    if os.getuid() != 0:
        # Effective, permitted and inheritable, for the first 32 capabilities and then for the others.
        sets = (ctypes.c_uint32 * 6)()
        _call("capget", _capability_header(), sets)
        sets[2] = sets[1]
        _call("capset", _capability_header(), sets)
        for capability in range(32):
            if sets[1] >> capability & 1:
                _call("prctl", _PR_CAP_AMBIENT, _PR_CAP_AMBIENT_RAISE, capability, 0, 0)


def _enter_overlays(plan: dict[str, Any], folder: str) -> None:
    """Builds a second tree of all files at `stage`, and makes it the root."""
    stage = plan["stage"]
    for number, (kind, path, sources) in enumerate(plan["mounts"]):
        target, work = stage + path, f"{plan['work']}/{number}"
        try:
            _place(kind, target, sources, work)
        except OSError:
            if path in plan["required"]:
                raise
            if kind == "overlay" and os.path.exists(path):
                _place("read-only", target, [path], work)
        if path == "/":
            # Otherwise, binding a folder that holds the stage would also bind a copy of the stage.
            _mount(None, stage, None, _MS_UNBINDABLE)
    _mount(None, stage, None, _MS_PRIVATE)
    os.chdir(stage)
    _call("pivot_root", b".", b".")
    _call("umount2", b".", _MNT_DETACH)
    os.chdir(folder)


def _place(kind: str, target: str, sources: list[str], work: str) -> None:
    if kind == "overlay":
        _mount_overlay(target, sources[0], sources[1:], work)
    elif kind == "memory":
        os.mkdir(work)
        _mount("tmpfs", work, "tmpfs", 0)
        os.mkdir(f"{work}/upper")
        os.chmod(f"{work}/upper", 0o1777)
        _mount_overlay(target, f"{work}/upper", sources, f"{work}/work")
    else:
        _mount(sources[0], target, None, _MS_BIND | _MS_REC)
        if kind == "read-only":
            _make_read_only(target)


def _make_read_only(target: str) -> None:
    attributes = (ctypes.c_uint64 * 4)(_MOUNT_ATTR_RDONLY)
    try:
        _call("syscall", _MOUNT_SETATTR, _AT_FDCWD, os.fsencode(target), _AT_RECURSIVE, attributes, 32)
    except OSError as error:
        # The real files are in place already, so the run must not go on.
        _give_up(error)


def _mount_overlay(target: str, upper: str, lowers: list[str], work: str) -> None:
    os.mkdir(work)
    # Named by descriptor, since a path may hold a comma or a colon.
    descriptors = [os.open(folder, os.O_PATH) for folder in (upper, work, *lowers)]
    upper, work, *lowers = (f"/proc/self/fd/{descriptor}" for descriptor in descriptors)
    try:
        # Without `volatile`, the end of each run would wait until the whole disk is synced.
        layers = f"upperdir={upper},workdir={work},lowerdir={':'.join(lowers)}"
        options = f"userxattr,volatile,index=off,{layers}"
        _mount("overlay", target, "overlay", 0, options)
    finally:
        for descriptor in descriptors:
            os.close(descriptor)


def _refuse_writes(writable: list[str]) -> None:
    version = _call("syscall", _LANDLOCK_CREATE_RULESET, None, 0, 1)
    rights = _WRITE_FILE | _CHANGE_ENTRIES
    if version >= 2:
        rights |= _REFER
    if version >= 3:
        rights |= _TRUNCATE
    ruleset = _call("syscall", _LANDLOCK_CREATE_RULESET, (ctypes.c_uint64 * 1)(rights), 8, 0)
    for path in filter(os.path.exists, writable):
        granted = rights if os.path.isdir(path) else rights & (_WRITE_FILE | _TRUNCATE)
        descriptor = os.open(path, os.O_PATH)
        rule = granted.to_bytes(8, sys.byteorder) + descriptor.to_bytes(4, sys.byteorder)
        _call("syscall", _LANDLOCK_ADD_RULE, ruleset, 1, rule, 0)
        os.close(descriptor)
    _call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)


def _mount(source: str | None, target: str, kind: str | None, flags: int, options: str | None = None) -> None:
    texts = [text and os.fsencode(text) for text in (source, target, kind, options)]
    _call("mount", *texts[:3], flags, texts[3])


def _call(function: str, *arguments: object) -> int:
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    answer: int = getattr(_libc, function)(*widened)
    if answer < 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")
    return answer


def _capability_header() -> object:
    return (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0)


def _read(plan_file: str) -> Any:
    with open(plan_file, "rb") as file:
        return marshal.loads(file.read())


def _give_up(error: OSError) -> NoReturn:
    os.write(2, os.fsencode(f"{FAILURE}: {error}\n"))
    os._exit(125)


if __name__ == "__main__":
    main(*sys.argv[1:])
