"""A client of guidd for Python 3. Copy it into your project.

    client = Guidd(["http://ids-a:7410", "http://ids-b:7410"], token)
    [id] = client.new_ids(after=parent_id)

IDs are ints. Send them to JavaScript as strings, because it would round them.
"""

import http.client
import json
import random
import time
import urllib.error
import urllib.parse
import urllib.request


class GuiddError(Exception):
    def __init__(self, status, body):
        super().__init__(f"guidd: {body.get('error')}")
        self.code = body.get("code")
        self.final = status < 500 and self.code != "future_after"  # no other host would differ


class Guidd:
    def __init__(self, hosts, token=None, timeout=2.0):
        self.hosts, self.timeout = [host.rstrip("/") for host in hosts], timeout
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.good = random.randrange(len(hosts))  # the host that answered last

    def new_ids(self, count=1, after=None):
        query, first = urllib.parse.urlencode({"count": count, "after": after or 0}), self.good
        most = 3 * len(self.hosts)
        for tries in range(1, most + 1):
            host = (first + tries - 1) % len(self.hosts)
            try:
                ids = self._ask(self.hosts[host], query)
                self.good = host
                return ids
            except (GuiddError, OSError, http.client.HTTPException, json.JSONDecodeError) as error:
                if getattr(error, "final", False) or tries == most:
                    raise
            if tries % len(self.hosts) == 0:
                time.sleep(0.25)

    def _ask(self, host, query):
        request = urllib.request.Request(f"{host}/v1/ids?{query}", method="POST", headers=self.headers)
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as answer:
                return [int(text) for text in json.load(answer)["ids"]]
        except urllib.error.HTTPError as answer:
            with answer:
                raise GuiddError(answer.code, json.load(answer)) from None
