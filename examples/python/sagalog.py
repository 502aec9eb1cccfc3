"""A client for the sagas of `sagalog serve`, on the standard library alone."""

import json
import time
import urllib.error
import urllib.parse
import urllib.request


class Problem(Exception):
    """The server refused a request. `code` is the one in its problem details."""

    def __init__(self, details):
        super().__init__(details["detail"])
        self.code = details["code"]


class Refused(Exception):
    """The policy or a person kept a call from running."""


class Failed(Exception):
    """The call had no effect. A tool raises it when it is sure of that."""


class InDoubt(Exception):
    """The call may or may not have happened, and a person must say which."""


class Saga:
    """One task. As a context manager it commits, or undoes what was done.

    `undos` maps a tool's name to undo(input, result, idempotency_key).
    """

    def __init__(self, url, token, saga_id, undos):
        self.url = f"{url.rstrip('/')}/v1/sagas/{urllib.parse.quote(saga_id, safe='')}"
        self.token, self.undos = token, undos
        self.left = []  # what an undo could not take back

    def __enter__(self):
        self._send("", {}, method="PUT")
        return self

    def __exit__(self, kind, error, trace):
        if kind is None:
            self._send("/commit", {})
        elif issubclass(kind, (Refused, Failed)):
            self._undo(self._send("/abort", {"reason": str(error)}))
        elif issubclass(kind, Problem) and error.code == "ended":
            # A person aborted it, or an earlier run died while it was undoing.
            self._undo(self._send("", None, method="GET"))
        # Anything else, such as a doubt or a server that is away, undoes nothing.
        # Running the task again goes on where it stopped.

    def call(self, key, tool, **input):
        """Run tool(input, idempotency_key) once, however often `key` is called."""
        request = {
            "toolName": tool.__name__,
            "input": input,
            "key": key,
            "effect": "undoable" if tool.__name__ in self.undos else "permanent",
            "waitSeconds": 30,
        }
        answer = self._send("/calls", request)
        while answer["verdict"] == "wait":
            answer = self._send("/calls", request)

        verdict = answer["verdict"]
        if verdict == "go":
            return self._attempt(f"/calls/{answer['seq']}", answer, input, lambda: tool(input, answer["idempotencyKey"]))
        if verdict == "done":
            return answer.get("result")
        why = answer.get("reason") or answer.get("error") or "no reason was given"
        error = {"refused": Refused, "failed": Failed}.get(verdict, InDoubt)
        raise error(f"{tool.__name__} is {answer['step']}: {why}")

    def _undo(self, progress):
        """Run the undos that are due, newest first. One that fails does not stop the rest."""
        for call in progress["undos"]:
            path, undo = f"/calls/{call['seq']}/undo", self.undos[call["toolName"]]
            answer = self._send(path, {})
            if answer["verdict"] != "go":
                continue
            try:
                self._attempt(path, answer, {}, lambda: undo(answer["input"], answer.get("result"), answer["idempotencyKey"]))
            except (Failed, InDoubt):
                pass  # it is recorded, and listed below
        progress = self._send("", None, method="GET")
        self.left = progress["undos"] + progress["left"]

    def _attempt(self, path, answer, input, run):
        # With the input, the server can hide its secrets where a result or an error repeats them.
        report = {"attempt": answer["attempt"], "input": input}
        try:
            result = run()
        except Failed as error:
            # Without noEffect, an error that sounds like a timeout would be recorded as in doubt.
            self._send(path + "/outcome", {**report, "outcome": "failed", "error": str(error), "noEffect": True})
            raise
        except Exception as error:
            self._send(path + "/outcome", {**report, "outcome": "in doubt", "error": repr(error)})
            raise InDoubt(repr(error)) from error
        self._send(path + "/outcome", {**report, "outcome": "done", "result": result})
        return result

    def _send(self, path, body, method="POST"):
        """Every request of this client is safe to send again, as each call has a key."""
        request = urllib.request.Request(
            self.url + path,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
            method=method,
        )
        for pause in (0.5, 1, 2, 4, 8, None):
            try:
                with urllib.request.urlopen(request, timeout=90) as response:
                    return json.load(response)
            except urllib.error.HTTPError as error:
                if error.code < 500:
                    raise Problem(json.load(error)) from None
                if pause is None:
                    raise
            except OSError:
                if pause is None:
                    raise
            time.sleep(pause)
