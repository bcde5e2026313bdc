"""The viewer on a thread of the test's own process, and a suite whose candidate fails its gate."""

import html
import http.client
import re
import socket
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Thread
from urllib.parse import parse_qs, urlsplit

from eval_assets.viewer.serving import viewer
from support.projects import outputs, ratings


@dataclass
class Answer:
    status: int
    headers: dict
    html: str

    @property
    def text(self):
        return " ".join(html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", self.html, flags=re.DOTALL)).split())

    @property
    def links(self):
        return [html.unescape(link) for link in re.findall(r'href="(/[^"]*)"', self.html)]

    @property
    def ids(self):
        """Those of the items that it links to, in order."""
        return [parse_qs(urlsplit(link).query)["id"][0] for link in self.links if "/item?" in link]


@dataclass
class Viewer:
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def get(self, path, method="GET", **headers):
        """A path with no leading slash is a page of the suite `demo`."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request(method, path if path.startswith("/") else f"/suites/demo/{path}", headers=headers)
        with connection.getresponse() as response:
            answer = Answer(response.status, dict(response.headers), response.read().decode())
        connection.close()
        return answer

    def each_kind_of_page(self, start=""):
        """By address, one page of each kind that links lead to."""
        found, kinds, waiting = {}, set(), [start]
        for path in waiting:
            parts = urlsplit(path)
            if (kind := (parts.path, parse_qs(parts.query).get("name", [""])[0][:3])) not in kinds and path != "/":
                kinds.add(kind)
                found[path] = self.get(path)
                waiting += found[path].links
        return found


@contextmanager
def viewing(folder, bundle=None):
    with socket.create_server(("127.0.0.1", 0)) as listening, viewer(folder, bundle) as server:
        (thread := Thread(target=server.run, args=[[listening]])).start()
        try:
            yield Viewer(listening.getsockname()[1])
        finally:
            server.should_exit = True
            thread.join()


NEW = dict.fromkeys(range(60), 4) | dict.fromkeys(range(30), 3) | {17: 1, 58: 5}


def regressed(project, new=NEW, **settings):
    """`old` scores 4 on 60 items. `new` is worse on the first 30, by most on i17, and better on i58.

    People give `new` the judge's scores, but for 1 on i40 and 4 on i5. The topic of an even item is billing.
    """
    rows, judged = [], []
    for system, scores in (("new", new), ("old", dict.fromkeys(range(60), 4))):
        rows += outputs(
            system,
            range(60),
            output=lambda i, days=14 if system == "old" else 90: f"Order {i} may be returned within {days} days.",
            topic=lambda i: "delivery" if i % 2 else "billing",
        )
        judged += [row | {"rationale": f"Why {system} got {row['score']}."} for row in ratings(system, scores)]
    project.write("people.csv", ratings("new", new | {40: 1, 5: 4}, rater="ann"))
    defaults = {
        "rubric": {"scale": [1, 5], "criteria": ["good"]},
        "instruments": {
            "judge": {"kind": "model", "ratings": "ratings.csv"},
            "people": {"kind": "human", "ratings": "people.csv"},
        },
        "comparisons": {"ab": {"a": "new", "b": "old", "instrument": "judge"}},
        "slices": ["topic"],
        "gates": {"no_regression": {"comparison": "ab", "non_inferior": 0.1}},
    }
    return project.suite(rows, judged, **defaults | settings)
