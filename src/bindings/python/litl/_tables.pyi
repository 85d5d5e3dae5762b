from typing import NewType

Handle = NewType("Handle", object)

class TraceWarning(UserWarning): ...

def open(
    paths: tuple[bytes, ...],
    debug_folders: tuple[bytes, ...],
    path_maps: tuple[bytes, ...],
    sysroot: bytes | None,
    names: bytes | None,
    skips_damage: bool,
    share: bytes | None,
    /,
) -> Handle: ...
def describe(trace: Handle, /) -> tuple[int, list[tuple[int, bytes]]]: ...
def parse_time(trace: Handle, text: str, /) -> int | None: ...
def share(trace: Handle, processes: tuple[int, ...], /) -> bytes: ...
def warn(trace: Handle, level: int, /) -> None: ...
def stream(
    trace: Handle,
    table: str,
    processes: tuple[int, ...] | None,
    start: int,
    end: int,
    heap: bytes | None,
    main_thread: int,
    stopping: int,
    /,
) -> object: ...
def schema(stream: object, /) -> tuple[object, tuple[str, ...]]: ...
