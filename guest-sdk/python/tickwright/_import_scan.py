"""Finds the imports in compiled code, without running it."""

import dis
from collections.abc import Iterator
from importlib.util import resolve_name
from inspect import CO_OPTIMIZED
from types import CodeType
from typing import NamedTuple

_IMPORT_NAME = dis.opmap["IMPORT_NAME"]
_IMPORT_FUNCTIONS = ("import_module", "__import__")
# Conditions that are false in a plugin, as the operand and the operation that tests it.
_NEVER_TRUE = (("TYPE_CHECKING", "TO_BOOL", None), ("__main__", "COMPARE_OP", "=="))


class Import(NamedTuple):
    name: str | None
    """Absolute, and perhaps a module's attribute or `*`. `None` if it is computed at run time."""
    in_function: bool


def imports(code: CodeType, package: str, in_function: bool = False) -> Iterator[Import]:
    """Gives what this code, of a module in `package`, and all that it defines may import."""
    in_function = in_function or bool(code.co_flags & CO_OPTIMIZED)
    # Disassembly is slow, and most code imports nothing.
    if _IMPORT_NAME in code.co_code[::2] or any(it in code.co_names for it in _IMPORT_FUNCTIONS):
        for name in _names(list(_reachable(code)), package):
            yield Import(name, in_function)
    # `datetime` and `time` import this from C, and it is slow to load.
    if "strptime" in code.co_names:
        yield Import("_strptime", in_function)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from imports(constant, package, in_function)


def _reachable(code: CodeType) -> Iterator[dis.Instruction]:
    """Leaves out the bodies of `if TYPE_CHECKING` and `if __name__ == "__main__"`."""
    targets: list[int] = []
    resume_at = 0
    before: list[dis.Instruction] = []
    for instruction in dis.get_instructions(code):
        if instruction.offset < resume_at or instruction.opname in ("EXTENDED_ARG", "PUSH_NULL"):
            continue
        if instruction.jump_target is not None:
            targets.append(instruction.jump_target)
        if (
            instruction.opname == "POP_JUMP_IF_FALSE"
            and (before[0].argval, before[1].opname, before[1].argval) in _NEVER_TRUE
        ):
            # An earlier jump leads into the body if the condition is the last part of an `or`.
            resume_at = min((it for it in targets if it > instruction.offset), default=0)
        before = [*before[-1:], instruction]
        yield instruction


def _names(instructions: list[dis.Instruction], package: str) -> Iterator[str | None]:
    for index, instruction in enumerate(instructions):
        if instruction.opcode == _IMPORT_NAME:
            level, members = (it.argval for it in instructions[index - 2 : index])
            try:
                module = resolve_name("." * level + instruction.argval, package)
            except ImportError:
                # The statement raises the same error if it ever runs.
                continue
            yield module
            yield from (f"{module}.{member}" for member in members or ())
        elif (
            instruction.opname in ("LOAD_ATTR", "LOAD_GLOBAL", "LOAD_NAME", "IMPORT_FROM")
            and instruction.argval in _IMPORT_FUNCTIONS
        ):
            match [(it.opname, it.argval) for it in instructions[index + 1 : index + 3]]:
                case [("LOAD_CONST", str(literal)), ("CALL", 1)]:
                    yield literal
                case _:
                    yield None
