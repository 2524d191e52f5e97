"""A rule is a method that a history may call at any time. Where it makes no sense it does nothing."""

from collections.abc import Callable
from typing import NamedTuple

# The chats that rules name. Each store begins with these, and their ids are used again.
CHATS = ("old", "due", "bulky", "twin0", "twin1", "chat")
EITHER = (False, True)


class Rule(NamedTuple):
    function: Callable
    weight: float
    commands: tuple  # those that a call with the first of each choice runs
    needs: tuple  # what `start` must have been given for the rule to be worth drawing
    choices: dict


RULES = {}


def rule(weight=1, runs="", needs="", **choices):
    def register(function):
        RULES[function.__name__] = Rule(function, weight, tuple(runs.split()), tuple(needs.split()), choices)
        return function

    return register
