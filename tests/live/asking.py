"""Asking a playground as its page does, through the widget's own messages."""

import json
import re

import numpy as np

import qpsvm

TEXTBOOK = [[0, 0], [2, 2], [2, 0], [3, 0]], [-1, -1, 1, 1]
PAPER = {"left": -5, "right": 5, "bottom": -5, "top": 5, "pixels": [1000, 1000]}


class Page:
    """Holds a state as the page does. `view` is what the user has in Python."""

    def __init__(self, *arguments, **options):
        self.view = qpsvm.playground(*arguments, **options)
        self.opening = self.send({"ask": "opening"})
        self.state = self.opening["state"]

    def send(self, request):
        replies = []
        self.view.send = replies.append
        content = {"id": 0, "request": json.dumps(request)}
        self.view.comm.handle_msg({"content": {"data": _custom(content)}, "buffers": []})
        return json.loads(replies[0]["reply"])

    def ask(self, topic="details", form=(), **changes):
        self.state = self.state | changes | {"form": self.state["form"] | dict(form)}
        while (reply := self.ask_once(topic)).get("is_pending"):
            pass
        return reply

    def ask_once(self, topic):
        return self.send({"ask": topic, "state": self.state, "paper": PAPER})

    def tell(self, title):
        (self.state,) = (
            s["state"] for s in self.opening["stories"] if s["state"]["story"] == title
        )
        return self


def _custom(content):
    return {"method": "custom", "content": content}


def vertices(*shapes):
    """Return the points of the plane through which the shapes' paths pass, to within 0.001."""
    numbers = re.findall(r"-?[\d.]+", " ".join(shape["path"] for shape in shapes))
    return in_plane(np.array(numbers, dtype=float).reshape(-1, 2))


def in_plane(pixels):
    return np.array(pixels) * [0.01, -0.01] + [-5, 5]


def shapes(frame, kind):
    return [shape for shape in frame["shapes"] if shape["kind"] == kind]


def column(frame, name):
    return [line.get(name) for line in frame["dual"]["multipliers"]["lines"]]
