"""Lists what a program can rely on in the installed `pcrecords` and its command, line by line.

python surface.py                 prints the list
python surface.py released.txt    fails if anything in that list no longer holds
"""

import importlib
import inspect
import json
import pkgutil
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any, is_typeddict

import pcrecords

FIXTURE = Path(__file__).parents[2] / "pcr-loader/tests/data/v1/dataset.pcr"
REQUIRES = " requires "


def is_public(dotted_name: str) -> bool:
    return not any(part.startswith("_") for part in dotted_name.split("."))


def modules() -> Iterator[ModuleType]:
    yield pcrecords
    for found in pkgutil.walk_packages(pcrecords.__path__, "pcrecords."):
        if is_public(found.name):
            yield importlib.import_module(found.name)


def python_names() -> Iterator[str]:
    for module in modules():
        for name in module.__all__:
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            yield path
            if is_typeddict(value):
                yield from (f"{path}[{key}]" for key in value.__annotations__)
            elif inspect.isclass(value):
                yield from class_members(path, value)
            elif inspect.isfunction(value):
                yield from arguments(path, list(inspect.signature(value).parameters.values()))


def class_members(path: str, cls: type) -> Iterator[str]:
    for base in cls.__mro__[1:-1]:
        if is_public(base.__module__) and base.__module__ != "typing":
            yield f"{path} is a {base.__name__}"
    ours = [base for base in cls.__mro__ if base.__module__.startswith("pcrecords")]
    for name in {name for base in ours for name in vars(base)}:
        member = inspect.getattr_static(cls, name)
        if name == "__init__":
            parameters = constructor_parameters(ours)
            # Only the package can make an object that needs a private value.
            if all(is_public(p.name) and "_native" not in str(p.annotation) for p in parameters):
                yield from arguments(path, parameters)
        elif inspect.isfunction(member) and (is_public(name) or is_protocol(name)):
            yield from arguments(f"{path}.{name}", method_parameters(member))
        elif is_public(name):
            yield f"{path}.{name}"
            if isinstance(member, property) and member.fset:
                yield f"{path}.{name} can be set"


def is_protocol(name: str) -> bool:
    return name.strip("_") in {"call", "enter", "exit", "getitem", "iter", "len", "next"}


def method_parameters(method: Any) -> list[inspect.Parameter]:
    return list(inspect.signature(method).parameters.values())[1:]


def constructor_parameters(classes: list[type]) -> list[inspect.Parameter]:
    """A constructor that takes `**options` also has the keywords of its base class."""
    cls, *bases = [cls for cls in classes if "__init__" in vars(cls)]
    own = method_parameters(vars(cls)["__init__"])
    if not bases or all(parameter.kind != parameter.VAR_KEYWORD for parameter in own):
        return own
    names = {parameter.name for parameter in own}
    inherited = [p for p in constructor_parameters(bases) if p.name not in names]
    return own + [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in inherited]


def arguments(path: str, parameters: list[inspect.Parameter]) -> Iterator[str]:
    yield f"{path}()"
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        if parameter.kind != parameter.POSITIONAL_ONLY:
            yield f"{path}({parameter.name}=)"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{path}({position}: {parameter.name})"
        if parameter.default is parameter.empty:
            yield f"{path}(){REQUIRES}{parameter.name}"


def pcr(*words: object, folder: str = ".", status: int = 0) -> str:
    command = [sys.executable, "-m", "pcrecords", *map(str, words)]
    ran = subprocess.run(command, capture_output=True, text=True, cwd=folder)
    if ran.returncode != status:
        sys.exit(f"`pcr {' '.join(command[3:])}` exited with {ran.returncode}:\n{ran.stderr}")
    return ran.stdout


def flags() -> Iterator[str]:
    commands = re.findall(r"^  (\w+) ", pcr("-h").partition("Commands:")[2], re.MULTILINE)
    for command in set(commands) - {"help"}:
        text, path = pcr(command, "-h"), f"pcr {command}"
        yield f"{path}()"
        usage = text.partition("Usage: ")[2].splitlines()[0]
        yield from (f"{path}(){REQUIRES}{flag}" for flag in re.findall(r"--[\w-]+", usage))
        for line in re.finditer(r"^ +(?:(-\w), )?(--[\w-]+)( <)?(.*)", text, re.MULTILINE):
            short, long, takes_value, description = line.groups()
            for flag in filter(None, [short, long]):
                yield f"{path} {flag}{' VALUE' if takes_value else ''}"
            for choices in re.findall(r"\[possible values: (.*?)\]", description):
                yield from (f"{path} {long} {choice}" for choice in choices.split(", "))


def members(path: str, value: object) -> Iterator[str]:
    """Each member of a JSON value, with its type."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{path}.{key}"
            yield from members(f"{path}.{key}", member)
    elif isinstance(value, list):
        yield f"{path} is a list"
        for item in value:
            yield from members(f"{path}[]", item)
    elif value is not None:
        yield f"{path} is {type(value).__name__}"


def json_fields(folder: str) -> Iterator[str]:
    """Runs each command on a small dataset, chosen so that the lists in its JSON have items."""
    source, dataset = Path(folder, "source"), pcrecords.Dataset(FIXTURE)
    for id in range(len(dataset)):
        (source / "ab"[id % 2]).mkdir(parents=True, exist_ok=True)
        (source / "ab"[id % 2] / f"{id}.jpg").write_bytes(dataset.jpeg(id))
    (source / "a/empty.jpg").touch()
    (source / ".hidden").touch()
    for part in range(2):
        pcr(*f"pack source -o parts --on-error skip --part {part}/2".split(), folder=folder)

    cluster = "--ranks 2 --batch-size 2 --storage-bandwidth 1MB/s --train-rate 100"
    for line, status in [
        ("pack source -o packed --on-error skip --max-side 48", 0),
        ("pack source -o failed --on-error fail", 1),
        ("pack source -o unwritten --dry-run", 0),
        ("info parts/" + min(path.name for path in Path(folder, "parts").glob("part*")), 0),
        ("merge parts", 0),
        ("copy packed copied", 0),
        ("edit copied --rename-class a=c", 0),
        ("info copied", 0),
        ("info packed", 0),
        ("info FIXTURE", 0),
        ("bench FIXTURE --batch-size 4 --size 32 --epochs 1 --bandwidth 1GB/s", 0),
        ("report FIXTURE --size 32", 0),
        (f"plan FIXTURE {cluster} --network-bandwidth 1GB/s --decode-rate 999 --cache-size 9kB", 0),
    ]:
        words = [FIXTURE if word == "FIXTURE" else word for word in line.split()]
        printed = pcr(*words, "--json", folder=folder, status=status)
        yield from members(f"pcr {words[0]} --json: ", json.loads(printed))

    loader = pcrecords.Loader(dataset, 4, size=32, level=pcrecords.policies.Schedule([1, 2]))
    list(loader)
    yield from members("pcrecords.Loader.stats()", loader.stats())
    yield from members("pcrecords.Loader.choices", loader.choices)
    yield from members("pcrecords.Loader.state_dict().choices", loader.state_dict()["choices"])


def breaks(released: set[str], today: set[str]) -> list[str]:
    """What has gone, and what a released function or command newly requires."""
    gone = [f"gone: {fact}" for fact in released - today if REQUIRES not in fact]
    required = [fact for fact in today - released if REQUIRES in fact]
    newly = [f"now {fact}" for fact in required if fact.partition(REQUIRES)[0] in released]
    return sorted(gone + newly)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        today = {*python_names(), *flags(), *json_fields(folder)}
    if len(sys.argv) == 1:
        print(*sorted(today), sep="\n")
        return
    released = set(Path(sys.argv[1]).read_text().splitlines())
    if broken := breaks(released, today):
        sys.exit("\n".join(["programs written against the release would break:", *broken]))
    print(f"all {len(released)} released names, arguments, flags and JSON fields still hold")


if __name__ == "__main__":
    main()
