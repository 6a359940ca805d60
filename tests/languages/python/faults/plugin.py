"""A system for each kind of fault whose stack is shown. The setting `fault` picks one."""

import json
from pathlib import Path
from typing import Annotated

import helpers

from tickwright import Capacity, Settings, system


class Choice(Settings):
    fault: Annotated[str, Capacity(32)] = ""


@system(should_run=lambda choice: choice.fault == "exception")
def exception(choice: Choice) -> None:
    helpers.Chest().open()


@system(should_run=lambda choice: choice.fault == "library")
def library(choice: Choice) -> None:
    json.loads("{")


@system(should_run=lambda choice: choice.fault == "data_file")
def data_file(choice: Choice) -> None:
    (Path(__file__).parent / "helpers.py").read_text()


@system(should_run=lambda choice: choice.fault == "endless_loop")
def endless_loop(choice: Choice) -> None:
    helpers.spin()


@system(should_run=lambda choice: choice.fault == "recursion")
def recursion(choice: Choice) -> None:
    helpers.descend(0)


@system(should_run=lambda choice: choice.fault == "memory")
def memory(choice: Choice) -> None:
    helpers.hoard()


@system(should_run=lambda choice: choice.fault == "profile")
def profile(choice: Choice) -> None:
    helpers.quick()
    helpers.slow()
