"""A model of the page: a strict parser of fragments, and the patching that the view does."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

from jupyter_acp.render.content.stream import MarkdownStream


@dataclass
class Element:
    tag: str
    attributes: dict
    children: list = field(default_factory=list)

    def walk(self):
        for child in self.children:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    @property
    def text(self):
        return "".join(c if isinstance(c, str) else c.text for c in self.children)

    def shape(self):
        """What the element looks like: no container ids, and neighbouring texts joined."""
        children = []
        for child in self.children:
            if isinstance(child, Element):
                children.append(child.shape())
            elif children and isinstance(children[-1], str):
                children[-1] += child
            else:
                children.append(child)
        return self.tag, {k: v for k, v in self.attributes.items() if k != "data-acp"}, children


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.path = [Element("", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.path[-1].children.append(element)
        if tag not in ("br", "hr", "img"):
            self.path.append(element)

    def handle_endtag(self, tag):
        assert self.path.pop().tag == tag

    def handle_data(self, data):
        self.path[-1].children.append(data)


def dom(html):
    parser = _Parser()
    parser.feed(html)
    parser.close()
    (root,) = parser.path
    return root


class Page:
    def __init__(self):
        self.root = Element("", {})
        self.stream = MarkdownStream("m")
        self.containers = {"m": self.root}
        self.tails = {}
        self.received = 0

    def feed(self, chunks):
        for chunk in chunks:
            self._apply(self.stream.feed(chunk))
        return self

    def close(self):
        self._apply(self.stream.close())
        return self

    def _apply(self, ops):
        for _, name, final, tail in ops:
            self.received += len(final) + len(tail)
            children = self.containers[name].children
            del children[len(children) - self.tails.get(name, 0) :]
            final, tail = dom(final), dom(tail)
            children += final.children + tail.children
            self.tails[name] = len(tail.children)
            for element in final.walk():
                if inner := element.attributes.get("data-acp"):
                    assert inner not in self.containers
                    self.containers[inner] = element
